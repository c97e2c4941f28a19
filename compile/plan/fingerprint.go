package plan

import (
	"crypto/sha256"
	"fmt"
	"hash"
)

// Fingerprint identifies what a step's saved state means.
type Fingerprint struct {
	// Step is the step's label.
	Step string
	// Description is the step in one line, for messages.
	Description string
	// Hash covers the step and all that leads to it, but not where the sources
	// are, nor columns that the step does not see.
	Hash string
}

// Fingerprints returns one for each step that keeps state, in the order of Steps.
// Saved state depends on how they are computed, so that must not change.
func (p *Plan) Fingerprints() []Fingerprint {
	h := hasher{steps: map[Node]digest{}, exprs: map[*Expr]digest{}}
	var prints []Fingerprint
	for _, step := range p.Steps {
		sum := h.step(step)
		if step.Props().State != Stateless {
			prints = append(prints, Fingerprint{step.Props().Label, step.Describe(), fmt.Sprintf("%x", sum[:8])})
		}
	}
	return prints
}

type digest [sha256.Size]byte

type hasher struct {
	steps map[Node]digest
	exprs map[*Expr]digest
}

// step hashes a step whose inputs have been hashed.
func (h hasher) step(step Node) digest {
	// A projection that only picks columns does not change what they mean.
	if project, ok := step.(*Project); ok && project.Picks() {
		h.steps[step] = h.steps[project.Input]
		return h.steps[step]
	}
	w := sha256.New()
	for _, input := range step.Inputs() {
		write(w, "input %x", h.steps[*input])
	}
	if step.Props().State != Stateless {
		for _, field := range step.Props().Schema {
			write(w, "column %q %s", field.Name, field.Type)
		}
	}
	h.settings(w, step)
	h.steps[step] = digest(w.Sum(nil))
	return h.steps[step]
}

func (h hasher) settings(w hash.Hash, step Node) {
	switch n := step.(type) {
	case *Source:
		write(w, "source %q %q", n.Name, n.Key)
	case *Project:
		h.outputs(w, n.Outputs)
	case *Filter:
		write(w, "filter %x", h.expr(n.Predicate))
	case *Window:
		write(w, "window %d %d %d %d %q %q", n.Kind, n.Size, n.Slide, n.Offset, n.Time, n.Keys)
	case *Aggregate:
		write(w, "aggregate %q", n.Keys)
		h.outputs(w, n.Calls)
	case *TopN:
		write(w, "top %q %#v %d %d", n.Keys, n.Order, n.Limit, n.Offset)
	case *Dedup:
		write(w, "dedup %q %d %q %d", n.Keys, n.Keep, n.Time, n.Within)
	case *Over:
		write(w, "over %q %#v %#v %#v", n.Keys, n.Order, n.Ties, n.Frame)
		h.outputs(w, n.Calls)
	case *Join:
		write(w, "join %d %d %q %x", n.Kind, n.Strategy, n.On, h.expr(n.Condition()))
	case *Unnest:
		write(w, "unnest %q %q", n.Array, n.As)
	case *Extension:
		write(w, "extension %q", n.Name)
	}
}

func (h hasher) outputs(w hash.Hash, outputs []Output) {
	for _, out := range outputs {
		if out.Expr.Column != out.Name {
			write(w, "output %q %x", out.Name, h.expr(out.Expr))
		}
	}
}

func (h hasher) expr(e *Expr) digest {
	if sum, ok := h.exprs[e]; ok {
		return sum
	}
	w := sha256.New()
	switch {
	case e.IsColumn():
		write(w, "column %q %s", e.Column, e.Type)
	case e.IsLiteral():
		write(w, "literal %s %s", e.Value, e.Type)
	default:
		write(w, "call %q %s", e.Name(), e.Type)
	}
	for _, arg := range e.Args {
		write(w, "%x", h.expr(arg))
	}
	h.exprs[e] = digest(w.Sum(nil))
	return h.exprs[e]
}

func write(w hash.Hash, format string, args ...any) {
	_, _ = fmt.Fprintf(w, format+"\n", args...) // a hash never fails
}

// Picks reports whether every output is a column of the input, under its own name.
func (n *Project) Picks() bool {
	for _, out := range n.Outputs {
		if out.Expr.Column != out.Name {
			return false
		}
	}
	return true
}
