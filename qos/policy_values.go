package qos

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ibkit/ibkit/internal/cnumber"
)

// entry is a field of a block, or a line of qos-ulps, with its value.
type entry struct {
	keyword string
	line    int
	names   []name
	spans   []span
	number  uint64
}

// name is a piece of text, as OpenSM takes it and as it was written.
type name struct {
	text, written string
	line          int
}

// entry reads a field whose keyword is the token.
func (p *parser) entry(b *block) {
	e := entry{keyword: p.token.text, line: p.token.line}
	if b.keyword == "qos-ulps" {
		p.parts++
	}
	p.advance()
	if want := p.value(b, &e); want != "" {
		p.badValue(b, e, want)
		return
	}
	if slices.Contains(onlyOnce, e.keyword) {
		if earlier := b.all(e.keyword); len(earlier) > 0 {
			p.discard(e.line, says("this %s has %q at line %d already", b.keyword, e.keyword, earlier[0].line).
				so("Remove one of the two."))
			return
		}
	}
	b.entries = append(b.entries, e)
}

func (p *parser) badValue(b *block, e entry, want string) {
	b.damaged = true
	r, isInvisible := p.invisible()
	if p.token.kind == endOfFile || p.token.line > p.previous.line && p.token.kind == keywordToken {
		p.discard(p.previous.line, says("%q lacks its value, or the end of it", spelled(e.keyword)).
			so("Give %s, or remove the line.", want))
		return
	}
	if !isInvisible {
		r = says("%q cannot take %.60q", spelled(e.keyword), p.lineOf(p.token)).so("Give %s.", want)
	}
	p.discard(p.token.line, r)
	p.dropLine(b)
}

// value reads the value of an entry. If that fails, it says what the value should be.
func (p *parser) value(b *block, e *entry) (want string) {
	const ranges = "numbers or ranges such as 7,0x10-0x1f, in decimal or with 0x"
	number := func() bool { return p.number(&e.number) }
	span := func() bool { return p.span(e) }
	name := func() bool { return p.name(b, e) }
	ok := false
	switch forms[e.keyword] {
	case formDescription, formName:
		ok, want = name(), "some text"
	case formNames:
		ok, want = p.list(name), "names with commas between them"
	case formNodeTypes:
		ok, want = p.list(func() bool { return p.nodeType(e) }), "CA, SWITCH, ROUTER, ALL or SELF, all on one line"
	case formNumber:
		ok, want = number(), "one number"
	case formNumbers:
		ok, want = p.list(func() bool {
			return number() &&
				e.add(e.number, e.number, e.line)
		}), "numbers with commas between them"
	case formPairs:
		ok, want = p.list(func() bool { return number() && p.mark(":") && number() }), "a list such as 0:64,1:128"
	case formRanges:
		ok, want = p.list(span), ranges
	case formPorts:
		ok, want = p.mark("*") || p.list(span), "* or "+ranges
	case formSelection:
		ok, want = p.list(span) && p.mark(":") && number(), ranges+", then a colon and an SL"
	}
	if ok {
		return ""
	}
	return want
}

func (e *entry) add(first, last uint64, line int) bool {
	e.spans = append(e.spans, span{min(first, last), max(first, last), line})
	return true
}

func (p *parser) list(item func() bool) bool {
	for item() {
		if !p.mark(",") || p.tooLarge() {
			return true
		}
	}
	return false
}

func (p *parser) mark(mark string) bool {
	is := p.token.kind == markToken && p.token.text == mark
	if is {
		p.advance()
	}
	return is
}

func (p *parser) nodeType(e *entry) bool {
	if p.token.kind != nodeTypeToken {
		return false
	}
	p.items++
	e.names = append(e.names, name{text: p.token.text, line: p.token.line})
	p.advance()
	return true
}

func (p *parser) span(e *entry) bool {
	var first uint64
	line := p.token.line
	if !p.number(&first) {
		return false
	}
	last := first
	return (!p.mark("-") || p.number(&last)) && e.add(first, last, line)
}

// number reads a number as strtoull does, which never fails.
func (p *parser) number(n *uint64) bool {
	t := p.token
	if t.kind != numberToken {
		return false
	}
	p.items++
	if p.advance(); p.token.kind == textToken && p.token.start == t.end {
		return false
	}
	var err error
	if *n, err = cnumber.Parse(t.text, 64); errors.Is(err, cnumber.ErrOctal) {
		*n, err = cnumber.Parse(t.text[:strings.IndexAny(t.text, "89")], 64)
	}
	decimal, notDecimal := strconv.ParseUint(t.text, 10, 64)
	switch {
	case err != nil:
		*n = math.MaxUint64
		p.misread(t.line, says("%.40s has more than 64 bits, so OpenSM takes %#x", t.text, *n).so("Count the digits."))
	case notDecimal == nil && decimal != *n:
		p.misread(t.line, says("a leading 0 makes a number octal, so OpenSM takes %.40s for %d", t.text, *n).
			so("Write %d, or 0x%.40s if it is hexadecimal.", decimal, t.text))
	}
	return true
}

// name reads one piece of text. OpenSM joins all text up to the next token of another
// kind, whatever line it is on.
func (p *parser) name(b *block, e *entry) bool {
	const longest = 10*1024 - 1 // what OpenSM's buffer holds
	var text strings.Builder
	first, lastLine := p.token, p.token.line
	if forms[e.keyword] == formDescription {
		lastLine = e.line
	}
	var joined []token // the first of each further line
	var before int     // the length of the text without the last of those lines
	for !p.stopped() && (p.token.kind == textToken || p.keywordInName(b)) {
		if p.token.line > lastLine && len(joined) <= maxFindings {
			joined, before = append(joined, p.token), text.Len()
		}
		if p.token.kind == keywordToken {
			p.token.text = p.source[p.token.start:p.token.end]
		}
		if lastLine = p.line; lastLine > p.token.line {
			p.misread(p.token.line, says("a quote opens here, and OpenSM takes all up to line %d for its text", lastLine).
				so("Close the quote, or remove it."))
		}
		text.WriteString(p.token.text)
		p.advance()
	}
	if p.token == first {
		return false
	}
	taken := text.String()
	if n := len(joined); n > 0 && p.token.line == joined[n-1].line && p.token.kind != keywordToken &&
		p.token.kind != endOfFile &&
		(p.token.text != "," || forms[e.keyword] != formNames) {
		joined, taken = joined[:n-1], taken[:before] // that line is refused, and gets its own finding
	}
	for _, t := range joined {
		p.misread(t.line,
			says("%.60q has no keyword with a colon, so OpenSM adds it to the text of %q at line %d", p.lineOf(t),
				e.keyword, e.line).
				so("Add the colon, mend the keyword, or put # before the line."))
	}
	if len(taken) > longest {
		p.add(Misread, Error, first.line,
			says("this text of %d bytes overruns OpenSM's buffer, and may crash it", len(taken)).
				so("Keep it under %d.", longest))
	}
	p.items++
	written := strings.TrimSpace(p.source[first.start:p.previous.end])
	e.names = append(e.names, name{strings.Trim(taken, " \t\r\n"), written, first.line})
	return true
}

// keywordInName reports a keyword that stands in the middle of a field's text, and
// has the caller take it for text.
func (p *parser) keywordInName(b *block) bool {
	t := p.token
	if t.kind != keywordToken || t.line != p.previous.line || accepts(b.keyword, t.text) {
		return false
	}
	p.discard(t.line, says("it finds the keyword %q within %.60q", spelled(t.text), p.lineOf(t)).
		so("Choose another name, or put the name in quotes."))
	return true
}
