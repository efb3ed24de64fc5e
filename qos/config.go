package qos

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/ibkit/ibkit/smp"
)

// Class is a kind of port that has settings of its own.
type Class uint8

// The classes. A switch's port 0 has tables only if it is an enhanced one.
const (
	Host     Class = iota // qos_ca_*
	Port0                 // qos_sw0_*
	External              // qos_swe_*: a switch's ports that take a cable
	Router                // qos_rtr_*

	numClasses = 4
)

var classes = [numClasses]struct{ code, noun string }{
	{"ca", "host port"}, {"sw0", "switch management port"}, {"swe", "switch port"}, {"rtr", "router port"},
}

// ClassOf returns the class of a port.
func ClassOf(p *smp.Port) Class {
	switch {
	case p.Node.Type == smp.Router:
		return Router
	case p.Node.Type != smp.Switch:
		return Host
	case p.Num == 0:
		return Port0
	}
	return External
}

// String returns OpenSM's name for the class: "ca", "sw0", "swe" or "rtr".
func (c Class) String() string {
	if c >= numClasses {
		return fmt.Sprintf("Class(%d)", uint8(c))
	}
	return classes[c].code
}

// MarshalText returns the same text as [Class.String].
func (c Class) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// Config holds the settings of a whole subnet.
type Config struct {
	// Enabled is the option "qos", without which OpenSM writes no tables. A plan
	// is made either way.
	Enabled bool

	// Settings has an entry for each [Class], with every fallback resolved.
	Settings [numClasses]Settings

	// Manager is the other options that bear on QoS. [WriteConfig] leaves them out.
	Manager ManagerOptions

	// What the file said, if there was one.
	enabledBy statement
	origins   [numClasses][numFields]statement
	findings  []Finding
}

// NewConfig returns a config that is enabled, with the same settings for each
// class of port. Change those of one class afterwards:
//
//	config.Settings[qos.Host].HighLimit = 6
func NewConfig(s Settings) *Config {
	c := &Config{Enabled: true}
	for class := range c.Settings {
		s.High, s.Low = slices.Clone(s.High), slices.Clone(s.Low)
		c.Settings[class] = s
	}
	return c
}

func (c *Config) check() error {
	for class := range Class(numClasses) {
		if err := c.Settings[class].check(); err != nil {
			return fmt.Errorf("settings for %ss: %w", classes[class].noun, err)
		}
	}
	return nil
}

// Source is the option that a value came from.
type Source struct {
	Option string `json:"option"` // such as "qos_swe_sl2vl"
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"` // 0 if the value is from no file

	// Default means that the option is not set, and the value is OpenSM's own.
	Default bool `json:"default,omitempty"`
}

// String returns a form such as "qos_sl2vl at opensm.conf:6" or "default qos_sl2vl".
func (s Source) String() string {
	switch {
	case s.Default:
		return "default " + s.Option
	case s.Line == 0:
		return s.Option
	case s.File == "":
		return fmt.Sprintf("%s at line %d", s.Option, s.Line)
	}
	return fmt.Sprintf("%s at %s:%d", s.Option, s.File, s.Line)
}

// statement is an option and its value.
type statement struct {
	Source
	value string
}

// source names the option that gave a class one of its values.
func (c *Config) source(class Class, f field) Source {
	// The caller may have changed the value since it was read.
	if origin := c.origins[class][f]; origin.value == f.format(&c.Settings[class]) {
		return origin.Source
	}
	return Source{Option: f.option(class.String())}
}

// field is one of the values in [Settings].
type field uint8

const (
	maxVLsField field = iota
	highLimitField
	highField
	lowField
	sl2vlField
	numFields
)

// fields has the end of each option's name, and the value that leaves it unset.
var fields = [numFields]struct{ name, unset string }{
	{"max_vls", "0"}, {"high_limit", "-1"}, {"vlarb_high", null}, {"vlarb_low", null}, {"sl2vl", null},
}

const null = "(null)"

// option returns the field's name for a class, or with "" for all classes.
func (f field) option(class string) string {
	if class == "" {
		return "qos_" + fields[f].name
	}
	return "qos_" + class + "_" + fields[f].name
}

func (f field) format(s *Settings) string {
	switch f {
	case maxVLsField:
		return strconv.Itoa(cmp.Or(s.MaxVLs, NumDataVLs))
	case highLimitField:
		return strconv.Itoa(int(s.HighLimit))
	case highField:
		return s.High.String()
	case lowField:
		return s.Low.String()
	default:
		return s.SL2VL.String()
	}
}
