package qos

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
)

// block is a section of a policy, or a block in one, as it was written.
type block struct {
	keyword string
	line    int
	entries []entry
	damaged bool // a line of it could not be read
}

// all returns the entries of one field.
func (b *block) all(keyword string) (entries []entry) {
	for _, e := range b.entries {
		if e.keyword == keyword {
			entries = append(entries, e)
		}
	}
	return entries
}

// parser reads the blocks of a policy. OpenSM stops at the first error. The parser goes
// on with the next line, so that one run shows them all.
type parser struct {
	*findings
	lexer
	token, previous token

	open    []*block // from the file itself to the innermost
	blocks  []*block // of all kinds, in the order in which they end
	skipped string   // the lines that could not be read, in lower case

	parts, items int // blocks and ULP entries; names and numbers
}

func (p *parser) advance() { p.previous, p.token = p.token, p.next() }

// stopped reports whether there is no point in reading on.
func (p *parser) stopped() bool { return p.counts[Discarded] >= maxFindings || p.tooLarge() }

func (p *parser) tooLarge() bool { return p.parts > maxPolicyParts || p.items > maxPolicyItems }

// block reads up to the end of a block whose keyword has been taken.
func (p *parser) block(keyword string, line int) {
	b, syntax, empty := &block{keyword: keyword, line: line}, grammar[keyword], true
	p.open = append(p.open, b)
	for !p.stopped() && !p.closes(b) {
		t := p.token
		_, isBlock := grammar[t.text]
		switch {
		case t.kind == keywordToken && slices.Contains(syntax.fields, t.text):
			p.entry(b)
		case t.kind == keywordToken && isBlock && len(syntax.blocks) > 0:
			if !slices.Contains(syntax.blocks, t.text) {
				p.discard(t.line, says("%s may not stand %s", t.text, within(b)).so("Put it inside %s.", parentOf(t.text)))
			}
			p.parts++
			p.advance()
			p.block(t.text, t.line)
		default:
			p.unexpected(b)
		}
		empty = false
	}
	p.open, p.blocks = p.open[:len(p.open)-1], append(p.blocks, b)
	if empty && syntax.needsAny {
		p.discard(line, says("%s is empty", keyword).so("Remove the section."))
	}
	for _, oneOf := range syntax.needs {
		if !b.damaged && !slices.ContainsFunc(b.entries, func(e entry) bool { return slices.Contains(oneOf, e.keyword) }) {
			p.discard(line, says(`this %s has no "%s"`, keyword, strings.Join(oneOf, `" or "`)).so("Add that field."))
		}
	}
}

// closes reports whether the block ends here, and takes its end.
func (p *parser) closes(b *block) bool {
	t := p.token
	if t.kind == keywordToken && accepts(b.keyword, t.text) {
		ends := t.text == "end-"+b.keyword
		if ends {
			p.advance()
		}
		return ends
	}
	outside := t.kind == keywordToken &&
		slices.ContainsFunc(p.open, func(outer *block) bool { return accepts(outer.keyword, t.text) })
	if t.kind != endOfFile && !outside {
		return false
	}
	if b.keyword != wholeFile && !strings.Contains(p.skipped, "end-"+b.keyword) {
		p.discard(b.line, says("this %s is not closed", b.keyword).
			so("Add end-%s after line %d.", b.keyword, p.previous.line))
	}
	return true
}

func within(b *block) string {
	if b.keyword == wholeFile {
		return "outside the sections"
	}
	return "in " + b.keyword
}

func parentOf(keyword string) string {
	for parent, syntax := range grammar {
		if slices.Contains(syntax.blocks, keyword) {
			return parent
		}
	}
	return wholeFile
}

// unexpected reports the token that stands where a keyword should, and drops its line.
func (p *parser) unexpected(b *block) {
	if r, is := p.invisible(); is {
		for p.discard(p.token.line, r); is; _, is = p.invisible() {
			p.advance()
		}
		return
	}
	syntax, line := grammar[b.keyword], p.lineOf(p.token)
	first := strings.FieldsFunc(line+" .", func(c rune) bool { return strings.ContainsRune(" \t=", c) })[0]
	inLowerCase, _ := longestKeyword(strings.ToLower(line) + " ")
	r := says("%.60q may not stand %s", line, within(b))
	switch {
	case p.token.kind != keywordToken && p.previous.line == p.token.line && p.previous.kind == numberToken:
		r = says("%.60q is not a number or list of numbers", line).so("Put commas between numbers, and # before a comment.")
	case slices.Contains(syntax.fields, first+":") && !strings.HasPrefix(strings.TrimLeft(line[len(first):], " \t"), ":"):
		r = says("%.60q has no colon", line).so("Write %q before the value.", first+":")
	case accepts(b.keyword, inLowerCase) && matchLength(inLowerCase, line) == 0:
		r = says("%.60q has capitals in its keyword", line).so("Write %q.", spelled(inLowerCase))
	default:
		r = r.so(`Put # before a comment, or use one of "%s".`,
			strings.Join(lists.Map(slices.Concat(syntax.blocks, syntax.fields), spelled), `", "`))
	}
	p.discard(p.token.line, r)
	p.dropLine(b)
}

// invisible reports whether the token is a character that looks like a space, or like nothing.
func (p *parser) invisible() (remark, bool) {
	text := p.source[p.token.start:p.token.end]
	if p.token.kind != textToken || text[0] < utf8.RuneSelf || words.Visible(text) == text {
		return remark{}, false
	}
	return says("the line has the invisible character %U", []rune(text)[0]).
		so("Type the line again, with plain spaces."), true
}

// dropLine goes on after the line of the token.
func (p *parser) dropLine(b *block) {
	b.damaged = true
	p.skipped += fmt.Sprintf("%.200s\n", strings.ToLower(p.lineOf(p.token)))
	p.at, p.line, p.afterText = p.token.start, p.token.line, true
	p.skipLine()
	p.advance()
}
