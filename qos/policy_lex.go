package qos

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endOfFile tokenKind = iota
	keywordToken
	nodeTypeToken
	numberToken
	markToken // a dash, a colon, a comma or a star
	textToken // any other character, or what stands in quotes
)

type token struct {
	kind       tokenKind
	text       string // of a keyword or a node type, its pattern
	line       int
	start, end int // in the file
}

// lexer cuts a policy into the same tokens as OpenSM's lexer, since most of the file's
// pitfalls come from that lexer. A keyword is found anywhere, even within a name. Text
// comes a character at a time and without its blanks, and the parser joins it, across
// lines too.
type lexer struct {
	source    string
	at, line  int
	afterText bool

	// A field's keyword turns one of these on, until the end of its line.
	inDescription, inNames, inNodeTypes bool

	// The first line that ends in a CR which OpenSM refuses, and the line of a comment
	// that has no newline. The lexer reads both as they were meant.
	crLine, openCommentLine int
}

func (l *lexer) next() token {
	l.skipBlanks()
	t := token{line: l.line, start: l.at}
	if l.at < len(l.source) {
		var length int
		t.kind, t.text, length = l.scan(l.source[l.at:])
		l.line += strings.Count(l.source[l.at:l.at+length], "\n")
		l.at += length
	}
	t.end, l.afterText = l.at, t.kind == textToken
	return t
}

func (l *lexer) skipBlanks() {
	for l.at < len(l.source) {
		switch c := l.source[l.at]; {
		case c == '#':
			if l.skipLine(); l.at == len(l.source) {
				l.openCommentLine = l.line
			}
			continue
		case c == '\n':
			l.line++
			l.inDescription, l.inNames, l.inNodeTypes = false, false, false
		case c == '\r':
			// Beside text it is part of that text, which OpenSM trims.
			if !l.afterText && !l.inNames && !l.inDescription && l.crLine == 0 {
				l.crLine = l.line
			}
		case c != ' ' && c != '\t', l.inDescription:
			return
		}
		l.at++
	}
}

// skipLine moves to the newline that ends the line, or to the end of the file.
func (l *lexer) skipLine() {
	rest, _, _ := strings.Cut(l.source[l.at:], "\n")
	l.at += len(rest)
}

// lineOf returns the line on which a token starts, without its comment.
func (l *lexer) lineOf(t token) string {
	line, _, _ := strings.Cut(l.source[strings.LastIndexByte(l.source[:t.start], '\n')+1:], "\n")
	line, _, _ = strings.Cut(line, "#")
	return strings.Trim(line, " \t\r")
}

func (l *lexer) scan(rest string) (kind tokenKind, text string, length int) {
	if rest[0] == '"' {
		if quoted, _, closed := strings.Cut(rest[1:], `"`); closed {
			return textToken, quoted, len(quoted) + 2
		}
	}
	_, length = utf8.DecodeRuneInString(rest)
	if l.inDescription {
		return textToken, rest[:length], length
	}
	if pattern, n := longestKeyword(rest); n > 0 {
		return l.keyword(pattern, rest[:n])
	}
	kind = textToken
	if digits := numberLength(rest); digits > 0 {
		kind, length = numberToken, digits
	} else if strings.ContainsAny(rest[:1], "-:,*") {
		kind = markToken
	}
	if l.inNames && rest[0] != ',' {
		kind = textToken
	}
	return kind, rest[:length], length
}

func (l *lexer) keyword(pattern, written string) (kind tokenKind, text string, length int) {
	if slices.Contains(nodeTypeWords, pattern) {
		if l.inNodeTypes {
			return nodeTypeToken, pattern, len(written)
		}
		return textToken, written, len(written)
	}
	form := forms[pattern]
	l.inDescription = form == formDescription
	l.inNames = l.inNames || form == formName || form == formNames
	l.inNodeTypes = l.inNodeTypes || form == formNodeTypes
	return keywordToken, pattern, len(written)
}

func numberLength(text string) int {
	if len(text) > 2 && text[0] == '0' && lower(text[1]) == 'x' {
		if n := len(text) - len(strings.TrimLeft(text[2:], "0123456789abcdefABCDEF")); n > 2 {
			return n
		}
	}
	if !isDigit(text[0]) {
		return 0
	}
	return len(text) - len(strings.TrimLeft(text, "0123456789"))
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

// keywords has the patterns by their first letter, in lower case.
var keywords = sync.OnceValue(func() *[256][]string {
	patterns := slices.AppendSeq(slices.Clone(nodeTypeWords), maps.Keys(forms))
	for block := range grammar {
		if block != wholeFile {
			patterns = append(patterns, block, "end-"+block)
		}
	}
	var byFirst [256][]string
	for _, pattern := range patterns {
		byFirst[lower(pattern[0])] = append(byFirst[lower(pattern[0])], pattern)
	}
	return &byFirst
})

// longestKeyword returns the keyword with which a text starts, and its length there.
func longestKeyword(text string) (keyword string, length int) {
	for _, pattern := range keywords()[lower(text[0])] {
		if n := matchLength(pattern, text); n > length {
			keyword, length = pattern, n
		}
	}
	return keyword, length
}

func matchLength(pattern, text string) int {
	rest := text
	for _, c := range []byte(pattern) {
		spaced := c == ':' || c == ','
		if spaced {
			rest = strings.TrimLeft(rest, " \t")
		}
		if rest == "" || rest[0] != c && (lower(c) == c || rest[0] != lower(c)) {
			return 0
		}
		if rest = rest[1:]; spaced {
			rest = strings.TrimLeft(rest, " \t")
		}
	}
	return len(text) - len(rest)
}
