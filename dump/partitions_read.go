package dump

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/cnumber"
	"github.com/ibkit/ibkit/internal/lines"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// The most that a partitions.conf may hold.
const (
	maxPartitionEntries = 2_000_000 // definitions, members and groups
	maxPortSets         = 512       // each costs as much as a list of the whole subnet
	maxPartitionNotes   = 100       // warnings; further ones are only counted
)

const defaultPartition = ibmad.DefaultPKey & 0x7fff

// ReadPartitions reads OpenSM's partitions.conf. It accepts what OpenSM accepts,
// abbreviations too, and gives it the same meaning. The warnings name what OpenSM
// passes over or may misread. An error is serious, because OpenSM then drops the whole
// file, and makes every port a full member of the default partition.
//
// It refuses more than 2,000,000 entries, or 512 keywords such as ALL.
func ReadPartitions(r io.Reader) (conf *PartitionConf, warnings []*Error, err error) {
	p := partitionParser{
		Scanner: lines.NewScanner(r, lines.Partitions),
		keyOf:   map[string]ibmad.PKey{"Default": defaultPartition}, taken: map[ibmad.PKey]bool{defaultPartition: true},
	}
	for p.Scan() {
		if err := p.line(); err != nil {
			return nil, nil, p.Errorf("%w", err)
		}
	}
	if err := p.Err(); err != nil {
		return nil, nil, err
	} else if len(p.conf.Definitions) == 0 {
		return nil, nil, p.Missing(lines.Partitions)
	}
	if p.open != nil {
		p.warn("the last definition has no semicolon: the file may be %w", ErrTruncated)
	}
	if p.unlisted > 0 {
		p.warnings = append(p.warnings, p.ErrorAt(0, "%s", words.AndMore(p.unlisted)))
	}
	return &p.conf, p.warnings, nil
}

type partitionParser struct {
	*lines.Scanner
	conf PartitionConf

	open      *PartitionDefinition // the one whose semicolon is yet to come
	defMember smp.Membership       // of that one

	keyOf   map[string]ibmad.PKey // by the first name of each partition
	taken   map[ibmad.PKey]bool
	lastKey ibmad.PKey // that was picked for a partition with none

	entries, sets int
	warnings      []*Error
	unlisted      int
	sawCR         bool
}

func (p *partitionParser) warn(format string, args ...any) {
	if len(p.warnings) == maxPartitionNotes {
		p.unlisted++
		return
	}
	p.warnings = append(p.warnings, p.Errorf(format, args...))
}

func (p *partitionParser) line() error {
	const openSMsLongest = 4093

	text, _, hasComment := strings.Cut(p.Text(), "#")
	if len(p.Bytes()) > openSMsLongest {
		p.warn("OpenSM breaks a line of more than %d bytes, even inside a GUID", openSMsLongest)
	}
	if p.Line() == 1 && p.HasMark() {
		p.warn("OpenSM takes the byte order mark for text, and may refuse the file: save it without one")
	}
	if !p.sawCR && !hasComment && bytes.HasSuffix(p.Raw(), []byte("\r\n")) {
		p.sawCR = true
		p.warn("lines end in CRLF, for which OpenSM refuses the file")
	}
	for more := true; more && strings.TrimSpace(text) != ""; {
		var part string
		part, text, more = strings.Cut(text, ";")
		if strings.TrimSpace(part) == "" && p.open != nil {
			p.warn("OpenSM reads past a semicolon that starts a line, and may refuse the file: put it after the last member")
		}
		if err := p.part(part, more); err != nil {
			return err
		}
		if more {
			p.open = nil
		}
	}
	if p.entries > maxPartitionEntries || p.sets > maxPortSets {
		return fmt.Errorf("more than %d entries, or %d keywords such as ALL", maxPartitionEntries, maxPortSets)
	}
	return nil
}

// part reads as much of one definition as stands on the line. It is last if a semicolon follows.
func (p *partitionParser) part(text string, last bool) error {
	if p.open == nil {
		header, rest, ok := strings.Cut(text, ":")
		if !ok {
			return fmt.Errorf("want a definition such as name=0x10: ALL=full; "+
				"with everything up to its colon on one line, not %s", excerpt([]byte(text)))
		}
		if err := p.header(strings.Split(header, ",")); err != nil {
			return err
		}
		text = rest
	}
	items := strings.Split(text, ",")
	for i, item := range items {
		name, value, hasValue := cutSetting(item)
		if name == "mgid" { // the rest of the line is about the group
			if last && i == len(items)-1 {
				p.warn("OpenSM reads past a semicolon right after an MGID, and may refuse the file: put the members last")
			}
			p.group(value, items[i+1:])
			return nil
		}
		if err := p.member(name, value, hasValue); err != nil {
			return err
		}
	}
	return nil
}

func cutSetting(item string) (name, value string, hasValue bool) {
	name, value, hasValue = strings.Cut(item, "=")
	return strings.TrimSpace(name), strings.TrimSpace(value), hasValue
}

// expand returns the first keyword that starts with word, or "".
func expand[K ~string](word string, keywords ...K) K {
	if i := slices.IndexFunc(keywords, func(k K) bool { return strings.HasPrefix(string(k), word) }); i >= 0 {
		return keywords[i]
	}
	return ""
}

func (p *partitionParser) header(items []string) error {
	const defaultRate = 3 // 10 Gb/s

	name, id, hasID := cutSetting(items[0])
	if !hasID && name != "" && name[0] >= '0' && name[0] <= '9' {
		name, id, hasID = "", name, true
	}
	var number uint64
	if hasID {
		var err error
		number, err = cnumber.Parse(id, 64)
		if err != nil {
			return fmt.Errorf("the P_Key %s is %w", excerpt([]byte(id)), err)
		} else if number > 0xffff {
			p.warn("OpenSM keeps only the low 15 bits of the P_Key %#x", number)
		}
	}
	key, err := p.keyFor(name, ibmad.PKey(number).Partition())
	if err != nil {
		return err
	}
	p.conf.Definitions = append(p.conf.Definitions, PartitionDefinition{
		Name: words.Printable(name), PKey: key,
		GroupSettings: GroupSettings{MTU: ibmad.MTU2048, Rate: defaultRate}, Line: p.Line(),
	})
	p.open, p.defMember = &p.conf.Definitions[len(p.conf.Definitions)-1], smp.LimitedMember
	p.entries++
	for _, item := range items[1:] {
		p.flag(item)
	}
	return nil
}

// keyFor returns a definition's key. A definition with no key gets the key that its name already
// has, or else the lowest free one.
func (p *partitionParser) keyFor(name string, key ibmad.PKey) (ibmad.PKey, error) {
	if key == 0 {
		key = p.keyOf[name]
	}
	if key == 0 {
		p.lastKey++
		for p.taken[p.lastKey] {
			p.lastKey++
		}
		if p.lastKey > defaultPartition {
			return 0, errors.New("no P_Key is left for this partition")
		}
		key = p.lastKey
		p.warn("the partition has no P_Key: OpenSM gives it %v after a start, but may keep another from an earlier file", key)
	}
	if older := p.keyOf[name]; !p.taken[key] && name != "" && (older == 0 || key < older) {
		p.keyOf[name] = key
	}
	p.taken[key] = true
	return key, nil
}

func (p *partitionParser) flag(item string) {
	name, value, hasValue := cutSetting(item)
	switch {
	case p.groupFlag(&p.open.GroupSettings, name, value):
	case expand(name, "ipoib") != "":
		p.open.IPoIB = true
	case name == "indx0":
		p.open.Index0 = true
	case expand(name, "defmember") != "" && hasValue && parseMembership(value) != smp.NotMember:
		p.defMember = parseMembership(value)
	default:
		p.warn("OpenSM ignores the flag %s", excerpt([]byte(strings.TrimSpace(item))))
	}
}

// groupFlag reports whether a flag is about multicast groups, and if so takes its value.
func (p *partitionParser) groupFlag(s *GroupSettings, name, value string) bool {
	if name == "" {
		return true
	}
	number := func(bits int, set func(n uint64)) {
		n, err := cnumber.Parse(value, bits)
		if err != nil {
			p.warn("the value of %s is %w", name, err)
			return
		}
		set(n)
	}
	switch expand(name, "mtu", "rate", "scope", "Q_Key", "TClass", "sl", "FlowLabel") {
	case "mtu":
		number(6, func(n uint64) { s.MTU = ibmad.MTU(n) })
	case "rate":
		number(6, func(n uint64) { s.Rate = ibmad.Rate(n) })
	case "scope":
		number(4, func(n uint64) { s.Scopes |= 1 << n &^ 1 })
	case "Q_Key":
		number(32, func(n uint64) { s.QKey = ibmad.QKey(n) })
	case "TClass":
		number(8, func(n uint64) { s.TrafficClass = uint8(n) })
	case "sl":
		number(4, func(n uint64) { s.SL = ibmad.SL(n) })
	case "FlowLabel":
		number(20, func(n uint64) { s.FlowLabel = uint32(n) })
	default:
		return false
	}
	return true
}

func (p *partitionParser) group(mgid string, flags []string) {
	gid, err := ibmad.ParseGID(mgid)
	if err != nil || gid[0] != 0xff {
		p.warn("OpenSM ignores the group %s, which is not a multicast GID", excerpt([]byte(mgid)))
		return
	}
	group := PartitionGroup{MGID: gid, GroupSettings: p.open.GroupSettings}
	group.TrafficClass = 0 // the one setting that OpenSM does not pass on
	for _, item := range flags {
		if name, value, _ := cutSetting(item); !p.groupFlag(&group.GroupSettings, name, value) {
			p.warn("OpenSM ignores %s after mgid: members need a line of their own", excerpt([]byte(strings.TrimSpace(item))))
		}
	}
	p.open.Groups = append(p.open.Groups, group)
	p.entries++
}

var memberships = map[string]smp.Membership{
	"full": smp.FullMember, "both": smp.BothMember, "limited": smp.LimitedMember,
}

// parseMembership returns [smp.NotMember] for a word that is not a membership.
func parseMembership(word string) smp.Membership {
	return memberships[expand(word, "full", "both", "limited")]
}

func parsePortSet(word string) PortSet {
	return expand(word, AllPorts, AllCAs, AllSwitches, AllRouters, AllVirtual, ManagerPort)
}

func (p *partitionParser) member(name, value string, hasValue bool) error {
	if expand(name, "NONE") != "" {
		return nil
	}
	member := PartitionMember{Set: parsePortSet(name), Membership: p.defMember, Line: p.Line()}
	if member.Set == "" {
		guid, err := cnumber.Parse(name, 64)
		if err != nil || guid == 0 {
			return fmt.Errorf("%s is not a port GUID: %s", excerpt([]byte(name)), whyNoMember(name, value))
		}
		member.GUID = ibmad.GUID(guid)
	} else if member.Set != ManagerPort {
		p.sets++
	}
	if hasValue {
		member.Membership = parseMembership(value)
	}
	if member.Membership == smp.NotMember {
		member.Membership = smp.LimitedMember
		p.warn("OpenSM takes %s for limited: want full, limited or both, in lower case, and then a comma",
			excerpt([]byte(value)))
	}
	p.open.Members = append(p.open.Members, member)
	p.entries++
	return nil
}

func whyNoMember(name, value string) string {
	switch {
	case parsePortSet(strings.ToUpper(name)) != "":
		return "OpenSM's keywords are in upper case"
	case strings.Contains(name+value, ":") && !strings.HasPrefix(name, "0"):
		return "does the definition before it lack its semicolon?"
	}
	return "want 0x and hexadecimal digits, a decimal number or a keyword such as ALL, and commas between them"
}
