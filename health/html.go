package health

import (
	_ "embed" // for the page
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/smp"
)

//go:embed page.html
var pageText string

var pageTemplate = sync.OnceValues(func() (*template.Template, error) { return template.New("page").Parse(pageText) })

// WriteHTML writes one page that needs no network and runs no script: the verdict, a
// picture of the fabric with the faults marked, the findings, and an inventory.
func (r *Report) WriteHTML(w io.Writer) error {
	t, err := pageTemplate()
	if err != nil {
		return err
	}
	type numbered struct {
		Number int
		Finding
	}
	page := struct {
		*Report
		Subnet    *smp.Subnet
		Taken     string
		Worst     string
		Whole     string // the checks that saw everything
		Numbered  []numbered
		Gaps      []gap
		Picture   *picture
		Inventory [][]item
	}{
		Report: r, Subnet: r.subnet(), Worst: "fine", Gaps: r.gaps(),
		Picture: draw(r.subnet(), r.Findings), Inventory: r.inventory(),
	}
	for i, f := range r.Findings {
		page.Numbered = append(page.Numbered, numbered{i + 1, f})
	}
	var whole []string
	for _, outcome := range r.Checks {
		if outcome.Reason == "" {
			whole = append(whole, string(outcome.Kind))
		}
	}
	page.Whole = strings.Join(whole, ", ")
	if r.Faulty() {
		page.Worst = r.Findings[0].Severity.String()
	} else if !r.OK() {
		page.Worst = Warning.String()
	}
	if r.facts != nil && r.facts.isLive() {
		page.Taken = r.facts.Taken.UTC().Format(timeFormat)
	}
	return t.Execute(w, page)
}

// item is a row of the inventory.
type item struct {
	model
	Name, Serial string
	GUID         ibmad.GUID
}

// model is what the nodes in one part of the inventory share.
type model struct{ Type, Device, Part, PSID, Firmware string }

func (r *Report) inventory() [][]item {
	devices := map[ibmad.GUID]*mlx.Device{}
	if r.facts != nil {
		for _, d := range r.facts.Devices {
			devices[d.GUID] = d
		}
	}
	var items []item
	for _, n := range r.subnet().Nodes {
		it := item{Name: n.Name(), GUID: n.GUID}
		it.model = model{Type: n.Type.String(), Device: fmt.Sprintf("%#04x", n.DeviceID)}
		if n.IsAggregationNode() {
			it.Type = "aggregation node"
		} else if n.IsHost() {
			it.Type = "adapter"
		}
		if d := devices[n.GUID]; d != nil {
			it.Part, it.Serial, it.PSID = d.Product.PartNumber, d.Product.SerialNumber, d.Firmware.PSID
			if d.Firmware.Version != (mlx.Version{}) {
				it.Firmware = d.Firmware.Version.String()
			}
		}
		items = append(items, it)
	}
	slices.SortStableFunc(items, func(a, b item) int { return words.CompareNatural(a.Name, b.Name) })
	groups := lists.Group(items, func(it item) model { return it.model })
	slices.SortStableFunc(groups, func(a, b []item) int { return words.CompareNatural(b[0].Type, a[0].Type) })
	return groups
}
