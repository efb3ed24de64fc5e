package smp

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
)

// FindPort returns the port that a person means by a LID, a port or node GUID, or
// a node's name. The first word of a name will do, as that is the host's. A switch
// stands for its port 0. A number in brackets picks a port of the node, as in
// "leaf-01[5]", which is what [Port.String] gives.
//
// It is an error if no port fits, or more than one.
func (s *Subnet) FindPort(text string) (*Port, error) {
	found := s.endPortsCalled(text)
	if node, num, ok := cutPortNum(text); ok && len(found) == 0 {
		seen := map[*Node]bool{}
		for _, end := range s.endPortsCalled(node) {
			if p := end.Node.Port(num); p != nil && !seen[p.Node] {
				found, seen[p.Node] = append(found, p), true
			}
		}
	}
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("%q is not the LID, GUID or name of a port", text)
	case 1:
		return found[0], nil
	}
	return nil, fmt.Errorf("%q stands for %d ports, such as those with GUIDs %v and %v: give a GUID or a LID", text, len(found), found[0].GUID, found[1].GUID)
}

// endPortsCalled returns the ports that fit the first reading of text that any fit.
func (s *Subnet) endPortsCalled(text string) (found []*Port) {
	if lid, err := ibmad.ParseLID(text); err == nil && s.PortByLID(lid) != nil {
		return []*Port{s.PortByLID(lid)}
	}
	guid, notGUID := ibmad.ParseGUID(text)
	for _, fits := range []func(p *Port) bool{
		func(p *Port) bool { return p.Node.Name() == text },
		func(p *Port) bool { return strings.HasPrefix(p.Node.Name(), text+" ") },
		func(p *Port) bool { return notGUID == nil && p.GUID == guid },
		func(p *Port) bool { return notGUID == nil && p.Node.GUID == guid },
	} {
		for p := range s.EndPorts() {
			if fits(p) {
				found = append(found, p)
			}
		}
		if len(found) > 0 {
			break
		}
	}
	return found
}

// cutPortNum takes "[5]" off the end of a text.
func cutPortNum(text string) (before string, _ ibmad.PortNum, ok bool) {
	text, closed := strings.CutSuffix(text, "]")
	open := strings.LastIndexByte(text, '[')
	num, err := strconv.ParseUint(text[open+1:], 10, 8)
	return text[:max(open, 0)], ibmad.PortNum(num), closed && open > 0 && err == nil
}
