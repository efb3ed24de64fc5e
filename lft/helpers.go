package lft

// settingsOf returns what some options of one kind set.
func settingsOf[S any, O ~func(*S)](options []O) (settings S) {
	for _, option := range options {
		option(&settings)
	}
	return settings
}

// convert returns a slice, never nil, of what f makes of each element.
func convert[A, B any](from []A, f func(A) B) []B {
	to := make([]B, len(from))
	for i, a := range from {
		to[i] = f(a)
	}
	return to
}
