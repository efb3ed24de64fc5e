package cli

// Fault warns of a fault that lasts only once, in a program that keeps running.
type Fault struct {
	Mended string // what to say when it is over, if anything
	last   string
}

// Tell takes the outcome of each attempt.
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
