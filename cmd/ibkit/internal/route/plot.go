package route

import (
	"context"
	"errors"
	"fmt"
	"html"
	"math"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/smp"
)

func newPlot() *cobra.Command {
	c := new(command)
	return c.onFiles(&cobra.Command{
		Use:     "plot TOPOLOGY LFTS...",
		Short:   "Draw the loads of the links, as SVG",
		Example: "ibkit route plot today.topo live.dump lfts.dump > loads.svg",
	}, c.plot)
}

// curve is the paths on each link between switches, the busiest first.
type curve struct {
	name  string
	paths []int64
}

func (c *command) plot(_ context.Context, args []string) error {
	if c.JSON {
		return cli.Usagef("plot prints SVG: for the loads as JSON, take check --json")
	}
	subnet, unread := c.readTopology(args[0])
	if subnet == nil {
		return unread
	}
	var curves []curve
	for _, name := range args[1:] {
		tables, err := loadFile(c, name, subnet, cli.LoadTables)
		if err != nil {
			return err
		}
		result, err := tables.Check()
		if result == nil {
			return err
		}
		line := curve{name: filepath.Base(name)}
		for _, load := range result.Loads {
			if load.Port.Peer.Node.Type == smp.Switch {
				line.paths = append(line.paths, load.Paths)
			}
		}
		if len(line.paths) == 0 {
			return errors.New("the subnet has no links between switches")
		}
		if result.Unreachable > 0 {
			err = errors.Join(err, fmt.Errorf("%s: %d paths do not arrive, and are in no load", name, result.Unreachable))
		}
		slices.Sort(line.paths)
		slices.Reverse(line.paths)
		curves, unread = append(curves, line), errors.Join(unread, err)
	}
	draw(curves)
	return unread
}

func draw(curves []curve) {
	const left, top, width, height = 80, 20, 620, 320
	colors := []string{"#0969da", "#cf222e", "#1a7f37", "#bf8700", "#8250df", "#57606a"}
	out := func(format string, args ...any) { fmt.Fprintf(cli.Stdout, format+"\n", args...) }

	highest := 5.0
	for _, c := range curves {
		highest = max(highest, float64(c.paths[0]))
	}
	step := math.Pow(10, math.Floor(math.Log10(highest/2)))
	step *= math.Ceil(highest / step / 8)
	highest = step * math.Ceil(highest/step)
	y := func(paths float64) float64 { return top + height*(1-paths/highest) }

	out(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 380" font-family="sans-serif" font-size="13">`)
	out(`<rect width="720" height="380" fill="white"/>`)
	for paths := 0.0; paths <= highest; paths += step {
		out(`<path d="M%d %.1fh%d" stroke="#d0d7de"/><text x="%d" y="%.1f" text-anchor="end">%.0f</text>`,
			left, y(paths), width, left-6, y(paths)+4, paths)
	}
	out(`<text transform="translate(16 %d) rotate(-90)" text-anchor="middle">paths between hosts</text>`, top+height/2)
	out(`<text x="%d" y="%d" text-anchor="middle">%d links between switches, one way, the busiest first</text>`,
		left+width/2, top+height+26, len(curves[0].paths))
	for i, c := range curves {
		color := colors[i%len(colors)]
		var points []byte
		for x := 0; x <= width; x += 2 {
			points = fmt.Appendf(points, "%d,%.1f ", left+x, y(float64(c.paths[x*(len(c.paths)-1)/width])))
		}
		out(`<polyline points="%s" fill="none" stroke="%s" stroke-width="2"/>`, points, color)
		out(`<text x="%d" y="%d" text-anchor="end" fill="%s">%s: at most %d</text>`,
			left+width-8, top+18*(i+1), color, html.EscapeString(c.name), c.paths[0])
	}
	out(`</svg>`)
}
