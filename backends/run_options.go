package backends

// RunOptions says how to run a job. The zero value streams, attached, and
// resumes from saved state.
type RunOptions struct {
	Mode Mode
	// Detach leaves the job running on a remote engine when the backend closes.
	Detach bool
	// Fresh first drops the job and its saved state, if it has any.
	Fresh bool
}
