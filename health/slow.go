package health

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

const (
	retrain      = "reseat both plugs and reset the port; if the link stays slow, replace the cable"
	checkEnabled = "check the widths and speeds that both ports have enabled, and reset the link"
	sharedCause  = "so many share one cause: check the type of the cables, the firmware and the ports' settings"
)

// fewLinks is how many slow links get a finding each, however small the subnet is.
const fewLinks = 4

// linkClass is the cables that could all run alike.
type linkClass struct {
	toHost    bool
	supported smp.Link // by both ends; zero if that is not known
}

// slowLinks compares each cable with what its ends have enabled. If a cable runs at
// that, or that is not known, it is compared with the other cables of its class.
func slowLinks(f *Facts) (found []Finding, err error) {
	supportKnown := f.Gaps[TopicPorts] == nil
	classOf := func(c smp.Cable) linkClass {
		class := linkClass{toHost: c.A.Node.Type != smp.Switch}
		if supportKnown {
			class.supported = c.BestLink()
		}
		return class
	}
	cables := slices.Collect(f.Subnet.Cables())
	var hosts smp.Link
	if !supportKnown {
		hosts, _ = f.Subnet.UsualLinks()
		err = incomplete(errors.New("the file does not say what ports have enabled, " +
			"so links were only compared with each other"))
	}
	fastest := fastestLink(cables)
	for _, class := range lists.Group(cables, classOf) {
		peers := linkPeers{size: len(class), all: len(cables), usual: usualLink(class), fastest: fastest,
			fromFile: !supportKnown}
		if supportKnown {
			peers.fastest = fastestLink(class)
		} else if !classOf(class[0]).toHost { // a link between switches should carry what one to a host does
			peers.usual = slices.MaxFunc([]smp.Link{peers.usual, hosts}, smp.Link.Compare)
		}
		for _, same := range lists.Group(class, activeAndEnabled) {
			found = append(found, peers.judge(same)...)
		}
	}
	slices.SortStableFunc(found, func(a, b Finding) int {
		return cmp.Compare(b.Figures["lost_percent"], a.Figures["lost_percent"])
	})
	return found, err
}

func activeAndEnabled(c smp.Cable) [2]smp.Link { return [2]smp.Link{c.Link(), c.EnabledLink()} }

func fastestLink(cables []smp.Cable) smp.Link {
	return slices.MaxFunc(append(lists.Map(cables, smp.Cable.Link), smp.Link{}), compareRates)
}

// compareRates is like [smp.Link.Compare], but ranks a link that is not known last.
func compareRates(a, b smp.Link) int { return cmp.Or(cmp.Compare(a.Gbps(), b.Gbps()), a.Compare(b)) }

func usualLink(cables []smp.Cable) smp.Link {
	return slices.MaxFunc(lists.Group(cables, smp.Cable.Link), func(a, b []smp.Cable) int {
		return cmp.Or(cmp.Compare(len(a), len(b)), compareRates(a[0].Link(), b[0].Link()))
	})[0].Link()
}

// linkPeers is what the cables of one class are compared with.
type linkPeers struct {
	size, all      int // cables in the class, and in the subnet
	usual, fastest smp.Link
	fromFile       bool
}

// judge judges some cables of the class that run at the same link, and have the same
// link enabled.
func (p linkPeers) judge(cables []smp.Cable) []Finding {
	link, enabled := cables[0].Link(), cables[0].EnabledLink()
	areMost := len(cables) > 1 && 2*len(cables) > p.size
	verdict := Finding{Severity: Warning, Advice: retrain}
	var want smp.Link
	var comparison string
	switch {
	case link.Compare(enabled) < 0 && !p.fromFile:
		want, comparison = enabled, fmt.Sprintf("though both ends have %v enabled", enabled)
		if areMost && isOneGenerationDown(link, want) {
			verdict = Finding{Advice: "nothing, if the cables are made for no more"}
		} else if areMost {
			verdict.Advice = sharedCause
		}
		return verdict.atCables(cables, want, comparison, areMost)
	case link.Compare(p.usual) < 0:
		want, comparison = p.usual, fmt.Sprintf("where most others run at %v", p.usual)
	case link.Compare(p.fastest) < 0 && (!p.fromFile || isFallback(link, p.fastest)):
		// In a file the faster ones may be better devices. Otherwise the whole class supports the same.
		want, comparison = p.fastest, fmt.Sprintf("where others run at %v", p.fastest)
	default:
		return nil
	}
	areMany := areMost || len(cables) > max(fewLinks, p.all/20) && !isFallback(link, want)
	switch {
	case areMost && !p.fromFile && isOneGenerationDown(link, want):
		verdict = Finding{Advice: "nothing, if the ports are meant to have no more enabled"}
	case areMany:
		verdict.Advice = sharedCause + "; if the subnet is built that way, accept this finding"
	case !p.fromFile:
		verdict.Advice = checkEnabled
	}
	return verdict.atCables(cables, want, comparison, areMany)
}

// isOneGenerationDown reports whether a link has the full width, and at least the speed
// before the wanted one. Many fabrics are cabled that way.
func isOneGenerationDown(link, want smp.Link) bool {
	return link.Width == want.Width && generation(link.Speed) >= generation(want.Speed)-1
}

// isFallback reports whether a link runs like one that failed to train. Nobody builds a
// fabric with such links beside faster ones.
func isFallback(link, others smp.Link) bool {
	return link.Width == smp.Width1x || link.Speed == smp.SDR && others.Speed > smp.DDR
}

// generation numbers the speeds. FDR10 and FDR are of one generation.
func generation(speed smp.Speed) int {
	if speed >= smp.FDR {
		return int(speed) - 1
	}
	return int(speed)
}

// atCables returns a finding for each slow cable, or one for all if they are so many that
// the cause is not in the cables.
func (verdict Finding) atCables(cables []smp.Cable, want smp.Link, comparison string, areMany bool) (found []Finding) {
	link, ports := cables[0].Link(), lists.Map(cables, func(c smp.Cable) *smp.Port { return c.A })
	verdict.Figures = rateFigures(link, want)
	if areMany {
		verdict.Port, verdict.Others, verdict.Figures["links"] = ports[0], ports[1:], float64(len(ports))
		verdict.Message = fmt.Sprintf("%s at %v, %s: %s", words.Count(len(ports), "link runs", "links run"), link, comparison,
			listed(ports))
		return []Finding{verdict}
	}
	for _, port := range ports {
		verdict.Port, verdict.Figures = port, rateFigures(link, want)
		verdict.Message = fmt.Sprintf("it runs at %v, %s", link, comparison)
		found = append(found, verdict)
	}
	return found
}

func rateFigures(link, want smp.Link) Figures {
	figures := Figures{}
	if link.Gbps() > 0 && want.Gbps() > 0 {
		figures["gbps"], figures["usual_gbps"] = link.Gbps(), want.Gbps()
		figures["lost_percent"] = math.Round(100 * (1 - link.Gbps()/want.Gbps()))
	}
	return figures
}
