// Package health says what is wrong with a fabric, in two steps. [Gather] reads the
// [Facts] of a live subnet, and [Load] those of a file. [Judge] then runs checks on
// them, and its [Report] prints as text, JSON or one HTML page.
//
// It only reads, and goes as far as it can without a subnet manager, SMPs or keys. A
// check that could not run says why, and never counts as passed. Facts are plain
// values, so a [Check] of your own takes a few lines.
package health
