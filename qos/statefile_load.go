package qos

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lines"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// LoadState reads what [WriteState] wrote, for [NewUndoPlan]. Ports that the subnet
// no longer has are left out, but it is an error if it has none of them. A file may
// have 256 MB, and one group of ports in it 16 MB.
func LoadState(r io.Reader, subnet *smp.Subnet) (*State, error) {
	if subnet == nil {
		return nil, smp.ErrNoSubnet
	}
	l := stateLoader{state: &State{Subnet: subnet, Ports: map[*smp.Port]*Tables{}}, input: &io.LimitedReader{R: r}}
	l.decoder = json.NewDecoder(l.input)
	if err := l.load(); err != nil {
		return nil, &ibmad.FileError{File: lines.NameOf(r), Err: err}
	}
	return l.state, nil
}

var errNoState = fmt.Errorf("%w: JSON, but not a saved QoS state", lines.ErrWrongKind)

// stateLoader reads one group at a time. So a bad file is refused at its first bad
// group, and memory grows with the subnet and not with the file.
type stateLoader struct {
	state   *State
	input   *io.LimitedReader
	decoder *json.Decoder
}

func (l *stateLoader) load() error {
	if err := l.expect('{'); err != nil {
		return err
	}
	members := map[json.Token]func() error{"format": l.format, "version": l.version, "groups": l.groups}
	for len(members) > 0 {
		name, err := l.token()
		if err != nil {
			return err
		}
		read := members[name]
		if read == nil {
			return errNoState
		}
		delete(members, name)
		if err := read(); err != nil {
			return err
		}
	}
	if err := l.expect('}'); err != nil {
		return err
	}
	if len(l.state.Ports) == 0 {
		return errors.New("none of its ports is in this subnet")
	}
	return nil
}

// step lets the decoder read one value of a limited size.
func (l *stateLoader) step(read func() error) error {
	l.input.N = maxGroupBytes
	switch err := read(); {
	case err != nil && l.input.N == 0:
		return fmt.Errorf("a value has more than %d MB", maxGroupBytes>>20)
	case err != nil:
		return fmt.Errorf("not a whole saved QoS state: %w", err)
	case l.decoder.InputOffset() > maxStateBytes:
		return fmt.Errorf("more than %d MB", maxStateBytes>>20)
	}
	return nil
}

func (l *stateLoader) token() (token json.Token, err error) {
	err = l.step(func() error {
		token, err = l.decoder.Token()
		return err
	})
	return token, err
}

func (l *stateLoader) expect(want json.Delim) error {
	token, err := l.token()
	if err == nil && token != want {
		return errNoState
	}
	return err
}

func (l *stateLoader) format() error {
	format, err := l.token()
	if err == nil && format != stateFormat {
		return errNoState
	}
	return err
}

func (l *stateLoader) version() error {
	version, err := l.token()
	if err == nil && version != float64(stateVersion) {
		return fmt.Errorf("a saved QoS state of version %.20s, and this release reads version %d",
			words.Printable(fmt.Sprint(version)), stateVersion)
	}
	return err
}

func (l *stateLoader) groups() error {
	switch start, err := l.token(); {
	case err != nil || start == nil: // a state with no ports has null
		return err
	case start != json.Delim('['):
		return errNoState
	}
	for n := 1; l.decoder.More(); n++ {
		if n > maxGroups {
			return fmt.Errorf("more than %d groups", maxGroups)
		}
		if err := l.group(); err != nil {
			return fmt.Errorf("group %d: %w", n, err)
		}
	}
	return l.expect(']')
}

func (l *stateLoader) group() error {
	var g stateGroup
	if err := l.step(func() error { return l.decoder.Decode(&g) }); err != nil {
		return err
	}
	if len(g.Ports) == 0 {
		return errors.New("it has no ports")
	}
	t, err := g.tables()
	if err != nil {
		return err
	}
	for guid, numbers := range g.Ports {
		node := l.state.Subnet.NodeByGUID(guid)
		for _, num := range numbers {
			if node != nil && num <= uint16(node.NumPorts()) && node.Port(ibmad.PortNum(num)) != nil {
				l.state.Ports[node.Port(ibmad.PortNum(num))] = t
			}
		}
	}
	return nil
}

func (g *stateGroup) tables() (t *Tables, err error) {
	if most := int(^ibmad.PortNum(0)) + 1; len(g.SL2VL) > most {
		return nil, fmt.Errorf("sl2vl: more than %d tables", most)
	}
	t = &Tables{MTU: ibmad.MTU(g.MTU), HighLimit: g.HighLimit}
	for code := smp.VLs1; code <= smp.VLs15; code++ {
		if code.VLs() == g.VLs {
			t.VLs = code
		}
	}
	for table, pairs := range map[*Arbitration][][2]uint8{&t.High: g.High, &t.Low: g.Low} {
		for _, pair := range pairs {
			if ibmad.VL(pair[0]) > ibmad.VL15 {
				return nil, fmt.Errorf("there is no VL %d", pair[0])
			}
			*table = append(*table, smp.VLArbEntry{VL: ibmad.VL(pair[0]), Weight: pair[1]})
		}
	}
	t.SL2VL = make([]Mapping, len(g.SL2VL))
	for i, text := range g.SL2VL {
		if t.SL2VL[i], err = parseMapping(text); err != nil {
			return nil, fmt.Errorf("sl2vl: %w", err)
		}
	}
	t.SL2VL = compact(t.SL2VL)
	return t, t.check()
}
