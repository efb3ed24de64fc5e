package qos

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lines"
	"github.com/ibkit/ibkit/internal/words"
)

const (
	enableOption = "qos"
	// oldHostClass is the name that the class "ca" once had.
	oldHostClass = "hca"
	// maxLine is as much of a line as OpenSM reads at once. It takes the rest for
	// another line.
	maxLine = 1022
	// maxOptions is far above the 26 QoS options that there are, and vendors' own.
	maxOptions = 1000
)

// optionLine matches the name of an option, and what follows it.
var optionLine = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9_]*)(.*)$`)

var (
	// restOfValue matches a line that holds nothing but a piece of a list or a number.
	restOfValue = regexp.MustCompile(`^[,;:"'\s]*[\dx][\da-fA-FxX,;:"'\s\\]*$`)
	// hiddenOption matches a QoS option and its value, whatever stands before them.
	hiddenOption = regexp.MustCompile(`(?i)(_(low|high)|sl2vl|high_limit|max_vls)\s+["']?\d[\dxa-f,;:"'\s]*$|` +
		`^\w+\s+\d+:\w+,[\w:,]*$|\bqos\s+(true|false)$`)
)

// ReadConfig reads the QoS options and the [ManagerOptions] of an opensm.conf.
// Each value falls back on its own, from qos_CLASS_x to qos_x to [Defaults].
//
// A value that OpenSM would silently change is an error, with the file and the line in
// a *dump.Error. So is an option that was wrapped, or has stray or invisible
// characters. An option that OpenSM ignores though its meaning is plain, such as
// qos_hca_sl2vl, is read, and a plan then has a [Finding] about it. A file with none of
// OpenSM's options is an error, and does not give the defaults.
func ReadConfig(r io.Reader) (*Config, error) {
	file := confReader{scanner: lines.NewScanner(r, lines.OpenSMConf), last: map[string]statement{}}
	if err := file.scan(); err != nil {
		return nil, err
	}
	config := NewConfig(Defaults())
	config.Manager = file.manager
	for class := range Class(numClasses) {
		for f := range numFields {
			config.origins[class][f] = statement{Source{Option: f.option(""), Default: true},
				f.format(&config.Settings[class])}
		}
	}
	config.Enabled, config.enabledBy = false, statement{Source{Option: enableOption, Default: true}, "FALSE"}

	// Later statements win. So the more specific option comes later, and the spelling
	// that OpenSM reads comes after one that it ignores.
	statements := slices.SortedFunc(maps.Values(file.last), func(a, b statement) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Line, b.Line))
	})
	var first *ibmad.FileError
	for _, s := range statements {
		if err := config.set(s); err != nil && (first == nil || s.Line < first.Line) {
			first = file.scanner.ErrorAt(s.Line, "%s: %w", s.Option, err)
		}
	}
	if first != nil {
		return nil, first
	}
	slices.SortStableFunc(config.findings, func(a, b Finding) int {
		return cmp.Compare(a.Sources[0].Line, b.Sources[0].Line)
	})
	return config, nil
}

// confReader collects the last value of each QoS option. OpenSM ignores the earlier
// values, so a fault in one of those does no harm.
type confReader struct {
	scanner   *lines.Scanner
	last      map[string]statement
	previous  string // the latest option, if it is one of QoS
	hasOthers bool
	manager   ManagerOptions
}

func (r *confReader) scan() error {
	for r.scanner.Scan() {
		line, _, _ := strings.Cut(r.scanner.Text(), "#")
		if err := r.line(strings.TrimRight(line, " \t")); err != nil {
			return r.scanner.Errorf("%w", err)
		}
	}
	if err := r.scanner.Err(); err != nil {
		return err
	}
	// Otherwise any text at all, or a file whose copying failed, would reset every table.
	if len(r.last) == 0 && !r.hasOthers {
		return r.scanner.Missing(lines.OpenSMConf)
	}
	return nil
}

// line takes a line whose comment has been removed.
func (r *confReader) line(line string) error {
	text := strings.TrimSpace(words.Visible(line))
	if r.previous != "" && restOfValue.MatchString(text) {
		return fmt.Errorf("%.20q looks like the rest of %s: an option must be on one line", text, r.previous)
	}
	var name, rest string
	if match := optionLine.FindStringSubmatch(text); match != nil {
		name, rest = match[1], match[2]
	}
	lower := strings.ToLower(name)
	_, _, known := lookUp(lower)
	value := strings.TrimLeft(rest, " \t")
	spaced := value != rest || rest == ""
	isQoS := lower == enableOption || strings.HasPrefix(lower, "qos_")
	switch odd := strings.IndexFunc(line, func(c rune) bool { return words.Visible(string(c)) != string(c) }); {
	case !isQoS && hiddenOption.MatchString(text) && !otherOption().MatchString(name):
		return fmt.Errorf("%.40q does not start with the name of a QoS option: mend it, or put # before it", text)
	case !isQoS:
		if spaced && value != "" && value[0] != '=' && isOtherOption(name, value) {
			r.hasOthers, r.previous = true, ""
			r.manager.set(name, unquote(value))
		}
	case lower == enableOption && (name != lower || !spaced) && !isBoolean(strings.TrimLeft(value, "=: \t")):
		// a title, such as "QoS settings"
	case odd >= 0:
		return fmt.Errorf("%s: OpenSM stumbles over the invisible character %U in this line", name, []rune(line[odd:])[0])
	case (known || lower == enableOption) && (!spaced || strings.HasPrefix(value, "=")):
		return fmt.Errorf("%s: only spaces or tabs go between an option and its value, not %.20q", name, value)
	case known && len(line) > maxLine:
		return fmt.Errorf("%s: OpenSM cuts a line after %d bytes", name, maxLine)
	case len(r.last) == maxOptions:
		return fmt.Errorf("more than %d QoS options", maxOptions)
	default:
		r.last[name] = statement{Source{Option: name, File: r.scanner.Name(), Line: r.scanner.Line()}, unquote(value)}
		r.previous = name
	}
	return nil
}

func isBoolean(value string) bool {
	return strings.EqualFold(unquote(value), "TRUE") || strings.EqualFold(unquote(value), "FALSE")
}

func unquote(value string) string {
	if n := len(value); n >= 2 && value[0] == value[n-1] && (value[0] == '"' || value[0] == '\'') {
		return value[1 : n-1]
	}
	return value
}

// scopes are the class parts of options' names, from the weakest to the strongest.
var scopes = []string{"", oldHostClass, Host.String(), Port0.String(), External.String(), Router.String()}

// lookUp splits the name of an option, in lower case.
func lookUp(option string) (scope string, f field, ok bool) {
	if !strings.HasPrefix(option, "qos_") {
		return "", 0, false
	}
	for _, scope := range scopes {
		for f := range numFields {
			if option == f.option(scope) {
				return scope, f, true
			}
		}
	}
	return "", 0, false
}

func (s statement) rank() int {
	lower := strings.ToLower(s.Option)
	scope, _, _ := lookUp(lower)
	rank := 2 * slices.Index(scopes, scope)
	if s.Option == lower {
		rank++
	}
	return rank
}

// set takes one option into the config.
func (c *Config) set(s statement) error {
	note := func(kind Kind, format string, args ...any) {
		c.findings = append(c.findings,
			Finding{Kind: kind, Text: fmt.Sprintf(format, args...), Sources: []Source{s.Source}})
	}
	name := strings.ToLower(s.Option)
	scope, f, known := lookUp(name)
	switch {
	case name == enableOption:
		c.Enabled, c.enabledBy = s.Option == name && s.value == "TRUE", s
		return nil
	case s.Option == policyOption:
		c.Manager.set(s.Option, s.value)
		return nil
	case !known:
		if !slices.Contains([]string{null, "-1", "0", ""}, s.value) {
			note(Unknown, "this option is not known, and changes nothing here")
		}
		return nil
	}

	var value Settings
	isSet, err := f.parse(s.value, &value)
	if err != nil || !isSet {
		return err
	}
	if scope == oldHostClass {
		scope = Host.String()
	}
	if proper := f.option(scope); proper != s.Option {
		note(Misnamed, "OpenSM ignores this option; it is read here as %s", proper)
	}
	if f == sl2vlField {
		if listed, _ := splitList(s.value); len(listed) < len(value.SL2VL) {
			note(ShortList, "the list ends early, which leaves %s on VL 0", (AllSLs << len(listed)).named())
		}
	}
	for class := range Class(numClasses) {
		if scope == "" || scope == class.String() {
			_, _ = f.parse(s.value, &c.Settings[class]) // again, so that classes share no table
			c.origins[class][f] = statement{s.Source, f.format(&value)}
		}
	}
	return nil
}

// WriteConfig writes a config as options for opensm.conf. It writes all of them,
// also those that are unset, so that at the end of a file they override any above.
func WriteConfig(w io.Writer, c *Config) error {
	if err := c.check(); err != nil {
		return err
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s %s\n\n", enableOption, strings.ToUpper(fmt.Sprint(c.Enabled)))
	var usual [numFields]string
	for f := range numFields {
		votes := map[string]int{}
		for class := range c.Settings {
			value := f.format(&c.Settings[class])
			if votes[value]++; votes[value] > votes[usual[f]] {
				usual[f] = value
			}
		}
		fmt.Fprintln(&text, f.option(""), usual[f])
	}
	for class := range Class(numClasses) {
		text.WriteByte('\n')
		for f := range numFields {
			value := f.format(&c.Settings[class])
			if value == usual[f] {
				value = fields[f].unset
			}
			fmt.Fprintln(&text, f.option(class.String()), value)
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}
