package cli

// Fault warns of a lasting fault once, and not at every attempt, in a program that keeps running.
type Fault struct {
	Mended string // what to say when it is over, if anything
	last   string
}

// Tell takes the outcome of an attempt, and warns if it differs from the last one.
func (f *Fault) Tell(err error) {
	text := ""
	if err != nil {
		text = err.Error()
	}
	switch {
	case text == f.last:
	case err != nil:
		Warn("%s", text)
	case f.Mended != "":
		Warn("%s", f.Mended)
	}
	f.last = text
}
