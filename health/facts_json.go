package health

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/internal/lines"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/smp"
)

// MarshalJSON returns the facts for a script to read, with no keys. The member
// "snapshot" has what [Facts.Save] writes, in base64.
func (f Facts) MarshalJSON() ([]byte, error) {
	var snapshot bytes.Buffer
	if err := f.Save(&snapshot); err != nil {
		return nil, err
	}
	type plain Facts // without its methods
	gaps := map[Topic]string{}
	for topic, err := range f.Gaps {
		if err != nil {
			gaps[topic] = err.Error()
		}
	}
	var tables map[*smp.Port]*qos.Tables
	if f.QoS != nil {
		tables = f.QoS.Ports
	}
	// These members take the place of the fields that JSON cannot hold.
	return json.Marshal(struct {
		plain
		Lost      []atPort[*smp.Node]     `json:"lost,omitempty"`
		Multicast []*dump.MFT             `json:"multicast,omitempty"`
		PKeys     []atPort[smp.PKeyTable] `json:"pkeys,omitempty"`
		QoS       []atPort[*qos.Tables]   `json:"qos,omitempty"`
		Gaps      map[Topic]string        `json:"gaps,omitempty"`
		Snapshot  []byte                  `json:"snapshot"`
	}{plain(f), byPort(f.Lost), f.Multicast.Dump(), byPort(f.PKeys), byPort(tables), gaps, snapshot.Bytes()})
}

// UnmarshalJSON reads the "snapshot" of what [Facts.MarshalJSON] wrote, and no other member.
func (f *Facts) UnmarshalJSON(text []byte) error {
	var in *struct {
		Snapshot []byte `json:"snapshot"`
	}
	if err := json.Unmarshal(text, &in); err != nil || in == nil {
		return err
	}
	r, isSnapshot := lines.SniffSnapshot(bytes.NewReader(in.Snapshot))
	if !isSnapshot {
		return errors.New(`the facts have no "snapshot"`)
	}
	loaded, err := loadSnapshot(r)
	if err == nil {
		*f = *loaded
	}
	return err
}

type atPort[T any] struct {
	Port  *smp.Port `json:"port"`
	Value T         `json:"value"`
}

func byPort[T any](values map[*smp.Port]T) []atPort[T] {
	ports := slices.DeleteFunc(slices.Collect(maps.Keys(values)), func(p *smp.Port) bool { return p == nil })
	slices.SortFunc(ports, comparePorts)
	return lists.Map(ports, func(p *smp.Port) atPort[T] { return atPort[T]{p, values[p]} })
}
