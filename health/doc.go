// Package health says what is wrong with a fabric, in two steps. [Gather] reads the
// [Facts] of a live subnet, and [Load] those of a file. [Judge] then runs checks on
// them, and its [Report] prints as text, JSON or one HTML page.
//
// It only reads, and goes as far as it can without a subnet manager, SMPs or keys. A
// check that could not run says why, and a report on a subnet that could not be read is
// not OK. Facts are plain values, so a [Check] of your own takes a few lines.
//
// [Facts.Save] writes a snapshot. Give it to [WithEarlier] on the next day to see what has
// changed. [Report.Accept] lets known faults pass. [CheckPath] and [CheckJob] check only
// one path, or the links of one job.
package health
