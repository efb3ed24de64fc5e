package cli

import (
	"fmt"

	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/dump"
)

// Common holds the flags that commands on files share with those on a live fabric.
type Common struct {
	JSON bool // --json

	nameMap string
}

// AddFlags adds --node-name-map and --json.
func (c *Common) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&c.nameMap, "node-name-map", "", "`FILE` of names for nodes (default "+dump.DefaultNameMapFile+")")
	flags.BoolVar(&c.JSON, "json", false, "print JSON")
}

// Names returns the map from --node-name-map, or from the default file.
func (c *Common) Names() (dump.NameMap, error) {
	if c.nameMap == "" {
		return dump.ReadNameMapFile("")
	}
	return Read(c.nameMap, dump.ReadNameMap)
}

// Show prints a result as text, or with --json as one object.
func (c *Common) Show(result fmt.Stringer) error {
	if c.JSON {
		return PrintJSON(result)
	}
	_, err := fmt.Fprint(Stdout, result)
	return err
}
