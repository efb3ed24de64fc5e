package health

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// Verdict returns one line that counts the findings, the hosts and their links.
func (r *JobReport) Verdict() string {
	cables := map[*smp.Port]bool{}
	for _, link := range r.Links {
		if !cables[link.Port.Peer] {
			cables[link.Port] = true
		}
	}
	verdict := fmt.Sprintf("%s and %s on the %s that %d hosts use on %s.",
		words.Count(r.Count(Error), "error", "errors"), words.Count(r.Count(Warning), "warning", "warnings"),
		words.Count(len(cables), "link", "links"), len(r.Hosts), words.Count(r.Rails, "rail", "rails"))
	if len(r.Unread) > 0 {
		verdict += " Not everything could be checked."
	}
	return verdict
}

// String returns the verdict, the odd hosts, the findings and the ten worst links.
func (r *JobReport) String() string {
	const most = 10

	var text strings.Builder
	text.WriteString(r.Verdict() + "\n")
	if r.Adaptive {
		text.WriteString("The switches route adaptively, so every shortest way counts.\n")
	}
	odd := lists.Map(r.OddHosts, func(h OddHost) string { return h.Name + ": " + h.Reason })
	text.WriteString(words.Lines("Odd one out: ", words.List(odd, most)))
	if details := r.details(); details != "" {
		text.WriteString("\n" + strings.TrimRight(details, "\n") + "\n")
	}
	var rows [][]string
	for _, l := range r.Links {
		if len(rows) < most && (l.Errors > 0 || l.Slow || l.Root != nil) {
			rows = append(rows, l.row())
		}
	}
	if len(rows) > 0 {
		header := []string{"from", "to", "errors", "link", "Gb/s", "stalled", ""}
		text.WriteString("\nThe worst links:\n" + table(header, rows))
	}
	return text.String()
}

func (l JobLink) row() []string {
	link, stalled := l.Port.Link().String(), fmt.Sprint(l.Stall.Ticks, " ticks")
	if l.Slow {
		link += " (slow)"
	}
	if share, known := l.Stall.Share(); known {
		stalled = fmt.Sprintf("%.0f%%", 100*share)
	}
	role := ""
	if l.Root == l.Port {
		role = "root"
	} else if l.Root != nil {
		role = fmt.Sprint("behind ", l.Root)
	}
	errors, gbps := strconv.FormatUint(l.Errors, 10), fmt.Sprintf("%.0f", l.Gbps)
	return []string{l.Port.String(), l.Port.Peer.String(), errors, link, gbps, stalled, role}
}

// MarshalJSON returns the node's guid and name, the port, its peer, and the link's figures.
// stalled_percent is left out where the tick's meaning is not known.
func (l JobLink) MarshalJSON() ([]byte, error) {
	out := struct {
		GUID      ibmad.GUID    `json:"guid"`
		Node      string        `json:"node"`
		Port      ibmad.PortNum `json:"port"`
		Peer      *smp.Port     `json:"peer"`
		Link      string        `json:"link"`
		Slow      bool          `json:"slow"`
		Errors    uint64        `json:"errors"`
		Percent   *float64      `json:"stalled_percent,omitempty"`
		Ticks     uint64        `json:"stalled_ticks"`
		Root      *smp.Port     `json:"congestion_root,omitempty"`
		Gbps      float64       `json:"sent_gbps"`
		RingFlows int           `json:"ring_flows"`
	}{
		Slow: l.Slow, Errors: l.Errors, Ticks: l.Stall.Ticks, Root: l.Root,
		Gbps: math.Round(100*l.Gbps) / 100, RingFlows: l.RingFlows,
	}
	if p := l.Port; p != nil {
		out.GUID, out.Node, out.Port, out.Peer, out.Link = p.Node.GUID, p.Node.Name(), p.Num, p.Peer, p.Link().String()
	}
	if share, known := l.Stall.Share(); known {
		out.Percent = new(math.Round(1000*share) / 10)
	}
	return json.Marshal(out)
}

// MarshalJSON returns the verdict, the members of the [Report], hosts, rails, adaptive, odd_hosts and links.
func (r *JobReport) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Verdict string `json:"verdict"`
		*Report
		Hosts    []string  `json:"hosts"`
		Rails    int       `json:"rails"`
		Adaptive bool      `json:"adaptive"`
		OddHosts []OddHost `json:"odd_hosts,omitempty"`
		Links    []JobLink `json:"links"`
	}{
		r.Verdict(), r.Report, lists.Map(r.Hosts, func(h smp.Host) string { return h.Name }),
		r.Rails, r.Adaptive, r.OddHosts, r.Links,
	})
}
