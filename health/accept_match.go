package health

import (
	"slices"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/smp"
)

// Accept turns the errors and warnings that are among the accepted ones into notes,
// unless they have grown worse: in severity, in a figure, or by showing at more ports.
// An accepted finding is put in Gone if its check ran and has not even a note at its place.
func (r *Report) Accept(accepted []AcceptedFinding) {
	at := map[place][]int{}
	places := make([]map[place]bool, len(accepted))
	for i, a := range accepted {
		places[i] = a.places()
		for p := range places[i] {
			at[p] = append(at[p], i)
		}
	}
	remains := make([]bool, len(accepted))
	for i := range r.Findings {
		f := &r.Findings[i]
		own, known, covered := f.places(), false, false
		for _, j := range candidates(at, own) {
			if a := accepted[j]; family(a.Kind) == family(f.Kind) && f.Severity > Note {
				known, remains[j] = true, true
				covered = covered || every(own, func(p place) bool { return places[j][p] }) && !a.isBetterThan(f)
			}
		}
		if covered {
			f.Accepted, f.Severity = f.Severity, Note
		}
		f.Worse = known && !covered
	}
	found := whereFound(r.unjoined, accepted)
	for i, a := range accepted {
		if !remains[i] && !found[a.Kind].hasAny(places[i]) &&
			slices.ContainsFunc(r.Checks, func(o Outcome) bool { return o.Kind == a.Kind && o.Ran }) {
			r.Gone = append(r.Gone, a)
		}
	}
	r.finish()
}

// sites is where the findings of one kind are.
type sites struct {
	places map[place]bool
	nodes  map[ibmad.GUID]bool // of those places
}

// whereFound returns the sites of each kind that was accepted.
func whereFound(findings []Finding, accepted []AcceptedFinding) map[Kind]sites {
	found := map[Kind]sites{}
	for _, a := range accepted {
		if _, has := found[a.Kind]; !has {
			found[a.Kind] = sites{map[place]bool{}, map[ibmad.GUID]bool{}}
		}
	}
	for _, f := range findings {
		if s, wanted := found[f.Kind]; wanted {
			for _, p := range f.places() {
				s.places[p], s.nodes[p.GUID] = true, true
			}
		}
	}
	return found
}

// hasAny reports whether a finding is at one of the places. A node includes its ports,
// since a check cannot always tell at which port a cable is missing.
func (s sites) hasAny(places map[place]bool) bool {
	for p := range places {
		if s.places[p] || s.places[place{GUID: p.GUID}] || p.Port == 0 && s.nodes[p.GUID] {
			return true
		}
	}
	return false
}

func candidates(at map[place][]int, places []place) (indexes []int) {
	for _, p := range places {
		indexes = append(indexes, at[p]...)
	}
	return slices.Compact(slices.Sorted(slices.Values(indexes)))
}

// places returns the finding's port, or else its node, and then the others.
func (f *Finding) places() []place {
	var head place // the whole subnet
	if f.Node != nil {
		head.GUID = f.Node.GUID
	}
	if f.Port != nil {
		head.Port = f.Port.Num
	}
	return append([]place{head}, lists.Map(f.Others, func(p *smp.Port) place { return place{p.Node.GUID, p.Num} })...)
}

func (a AcceptedFinding) places() map[place]bool {
	places := map[place]bool{{a.GUID, a.Port}: true}
	for _, p := range a.others {
		places[p] = true
		if a.Port == 0 { // in a finding about nodes a port stands for its node, and any of them may come first
			places[place{GUID: p.GUID}] = true
		}
	}
	return places
}

// family returns the same kind for all the kinds that can be joined into one finding.
// Such a finding has the kind of its worst part.
func family(kind Kind) Kind {
	if slices.Contains(signalKinds, kind) {
		return signalKinds[0]
	}
	return kind
}

func (a AcceptedFinding) isBetterThan(f *Finding) bool {
	switch {
	case f.Severity > a.Severity:
		return true
	case len(f.Figures) == 0: // with no figures, only the message can show a change
		return f.Message != a.Message
	case len(a.Figures) == 0: // the accepted report is from a release that had no figures
		return f.Kind != a.Kind
	}
	for name, now := range f.Figures {
		was, known := a.Figures[name]
		if isGraded(name) && (!known || now > tolerated(name, was)) || name == "measured_rpm" && now < was/2 {
			return true
		}
	}
	return false
}

// isGraded reports whether a higher value of a figure is worse. The rest only give the
// context, or grow with the time between two readings, as the counters' own counts do.
func isGraded(figure string) bool {
	isContext := func(prefix string) bool { return strings.HasPrefix(figure, prefix) }
	return figure == strings.ToLower(figure) &&
		!slices.Contains([]string{"seconds", "lid", "mlid", "sl", "vl", "gbps"}, figure) &&
		!slices.ContainsFunc([]string{"usual_", "limit_", "total_", "measured_"}, isContext)
}

// tolerated returns how far a figure may rise from one run to the next by chance.
func tolerated(figure string, was float64) float64 {
	switch {
	case strings.HasSuffix(figure, "_per_second"), strings.HasSuffix(figure, "_ber"):
		return 3 * was
	case strings.HasSuffix(figure, "celsius"):
		return was + 3
	case strings.HasSuffix(figure, "_dbm"):
		return was + 1
	case strings.HasPrefix(figure, "beyond_"):
		return 2 * was
	}
	return was
}
