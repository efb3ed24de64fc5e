// Package maddump is "ibkit maddump", which lists the MADs in a capture.
package maddump

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"reflect"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/ibmad/capture"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/sa"
)

type command struct {
	asJSON, brief bool
}

// New returns the command.
func New() *cobra.Command {
	c := new(command)
	cmd := &cobra.Command{
		Use:   "maddump FILE",
		Short: "List the MADs in a capture",
		Long: `Lists the MADs in a pcap file, decoded. It reads what --capture writes, and the files
of ibdump. Keys are never shown.

Exit status: 0 fine, 2 the file is damaged, or lacks part of a MAD.`,
		Example: `ibkit maddump sweep.pcap
ibkit maddump --json sweep.pcap | jq 'select(.status != 0)'`,
		RunE: cli.Run(c.run),
	}
	flags := cmd.Flags()
	flags.BoolVar(&c.asJSON, "json", false, "print a JSON object for each MAD")
	flags.BoolVarP(&c.brief, "brief", "b", false, "leave out the attributes' fields")
	return cmd
}

func (c *command) run(_ context.Context, args []string) error {
	if len(args) != 1 {
		return cli.Usagef("name one capture, or - for the standard input")
	}
	incomplete, err := cli.Read(args[0], c.list)
	if incomplete > 0 {
		err = errors.Join(err, fmt.Errorf("%s: MADs that are not shown in full: %d", args[0], incomplete))
	}
	return err
}

// list prints each MAD of a capture, and counts those that have a problem.
func (c *command) list(r io.Reader) (incomplete int, damage error) {
	text, e := printer{fields: map[reflect.Type][]field{}}, new(entry)
	for message, err := range capture.ReadMADs(r) {
		if err != nil {
			if damage != nil { // only the last is returned
				cli.Warn("%v", damage)
			}
			damage = err
			continue
		}
		e.describe(&message)
		if e.Problem != "" {
			incomplete++
		}
		if c.brief {
			e.Values, e.Data = nil, ""
		}
		if c.asJSON {
			err = cli.PrintJSON(e)
		} else {
			err = text.print(cli.Stdout, e)
		}
		if err != nil {
			return 0, err
		}
	}
	return incomplete, damage
}

// entry is what we show of a MAD.
type entry struct {
	Number    int               `json:"number"`
	Time      time.Time         `json:"time"`
	Packets   int               `json:"packets"`
	SLID      ibmad.LID         `json:"slid"`
	DLID      ibmad.LID         `json:"dlid"`
	SGID      ibmad.GID         `json:"sgid,omitzero"`
	DGID      ibmad.GID         `json:"dgid,omitzero"`
	SL        ibmad.SL          `json:"sl"`
	Route     *ibmad.Route      `json:"route,omitzero"`
	Class     string            `json:"class"`
	Method    string            `json:"method"`
	Attribute string            `json:"attribute"`
	Modifier  ibmad.Modifier    `json:"modifier"`
	TID       uint32            `json:"tid"` // the half that a request and its reply share
	Status    ibmad.Status      `json:"status"`
	Refusal   string            `json:"refusal,omitzero"`
	Mask      string            `json:"mask,omitzero"`
	Values    []ibmad.Attribute `json:"values,omitempty"`
	Data      string            `json:"data,omitzero"` // in hexadecimal, if we cannot decode it
	Problem   string            `json:"problem,omitzero"`

	asks   bool   // a query, in which only the fields that are set or in the mask matter
	filter filter // of a request to the SA
}

func (e *entry) describe(m *capture.Message) {
	*e = entry{
		Number: m.Number, Time: m.Time, Packets: m.Packets,
		SLID: m.From.LID, DLID: m.To.LID, SGID: m.From.GID, DGID: m.To.GID, SL: m.To.SL,
		Class: m.Class.String(), Method: m.Method.String(),
		Modifier: m.Modifier, TID: uint32(m.TID), Status: m.Status,
		asks: m.Method == ibmad.MethodGet || m.Method == ibmad.MethodGetTable,
	}
	if m.Class == ibmad.ClassDirectedSMP {
		e.Route = new(m.Route)
	}
	var header sa.Header
	if m.Class == ibmad.ClassSA && !m.Method.IsResponse() && header.UnmarshalBinary(m.ClassHeader) == nil {
		e.Mask = fmt.Sprintf("%#x", uint64(header.Mask))
	}
	attribute, ok := lookUp(m.Class, m.Attribute)
	if e.Attribute = attribute.Name; !ok {
		e.Attribute = m.Attribute.String()
	}

	var err error
	if m.Class == mlx.Class {
		m.Data = m.Data[min(len(m.Data), 8):] // the vendor key comes first
	}
	data := m.Data
	if m.Class.IsSMP() {
		data = data[:min(len(data), 64)] // the route follows
	}
	switch data = bytes.TrimRight(data, "\x00"); {
	case m.Status&ibmad.StatusRedirect != 0 && !m.Class.IsSMP():
		attribute.AttributeType = new(ibmad.ClassPortInfo).AttributeType() // a redirect carries this, whatever was asked for
		e.Values, err = attribute.decode(ibmad.Reply{Data: m.Data})
	case m.Status != 0, len(m.Data) == 0, e.asks && len(data) == 0 && header.Mask == 0:
	case ok:
		e.Values, err = attribute.decode(m.Reply)
	default:
		e.Data = hex.EncodeToString(data)
	}
	if e.Mask != "" && attribute.table != nil && len(e.Values) == 1 {
		e.asks, e.filter = true, filter{attribute.table, e.Values[0], header.Mask}
		e.filter.clearUnsetSelectors()
	}
	if m.Incomplete {
		err = errors.New("part of it is missing")
	}
	if err != nil {
		e.Problem = err.Error()
	}

	if m.Class == ibmad.ClassSA && m.Status>>8 != 0 {
		e.Refusal = sa.Status(m.Status).Error()
	} else if m.Status != 0 {
		e.Refusal = m.Status.Error()
	}
}
