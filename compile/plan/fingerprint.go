package plan

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strconv"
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
	last := len(p.Steps)
	for last > 0 && p.Steps[last-1].Props().State == Stateless {
		last--
	}
	h := hasher{steps: make(map[Node]digest, last), exprs: map[*Expr]digest{}}
	var prints []Fingerprint
	for _, step := range p.Steps[:last] {
		h.steps[step] = h.step(step)
		if sum := h.steps[step]; step.Props().State != Stateless {
			prints = append(prints, Fingerprint{step.Props().Label, step.Describe(), hex.EncodeToString(sum[:8])})
		}
	}
	return prints
}

type digest = [sha256.Size]byte

type hasher struct {
	steps map[Node]digest
	exprs map[*Expr]digest
}

// message is bytes to hash, in which every text and list says how long it is.
type message []byte

func (m message) numbers(numbers ...int64) message {
	for _, n := range numbers {
		m = binary.AppendVarint(m, n)
	}
	return m
}

func (m message) texts(texts ...string) message {
	m = m.numbers(int64(len(texts)))
	for _, text := range texts {
		m = append(m.numbers(int64(len(text))), text...)
	}
	return m
}

func (m message) digest(d digest) message { return append(m, d[:]...) }

func (m message) order(order []SortKey) message {
	for _, key := range order {
		m = m.texts(key.Column, strconv.FormatBool(key.Descending))
	}
	return m.texts()
}

// step hashes a step whose inputs have been hashed.
func (h hasher) step(step Node) digest {
	// A projection that only picks columns does not change what they mean.
	if project, ok := step.(*Project); ok && project.Picks() {
		return h.steps[project.Input]
	}
	m := h.settings(make(message, 0, 512), step)
	for _, input := range step.Inputs() {
		m = m.digest(h.steps[*input])
	}
	if step.Props().State != Stateless {
		for _, field := range step.Props().Schema {
			m = m.texts(field.Name, field.Type.String())
		}
	}
	return sha256.Sum256(m)
}

func (h hasher) settings(m message, step Node) message {
	switch n := step.(type) {
	case *Source:
		return m.texts("source", n.Name).texts(n.Key...)
	case *Project:
		return h.outputs(m.texts("select"), n.Outputs)
	case *Filter:
		return h.expr(m.texts("filter"), n.Predicate)
	case *Window:
		return m.texts(n.Kind.String(), n.Time).texts(n.Keys...).numbers(int64(n.Size), int64(n.Slide), int64(n.Offset))
	case *Aggregate:
		return h.outputs(m.texts("aggregate").texts(n.Keys...), n.Calls)
	case *TopN:
		return m.texts("top").texts(n.Keys...).order(n.Order).numbers(n.Limit, n.Offset)
	case *Dedup:
		return m.texts("dedup", n.Time).texts(n.Keys...).numbers(int64(n.Keep), int64(n.Within))
	case *Over:
		m = m.texts("over", strconv.FormatBool(n.Frame.Rows)).texts(n.Keys...).order(n.Order).order(n.Ties)
		return h.outputs(m.numbers(n.Frame.Preceding, n.Frame.Following), n.Calls)
	case *Join:
		return h.expr(m.texts("join", n.On.Left, n.On.Right).numbers(int64(n.Kind), int64(n.Strategy)), n.Condition())
	case *Unnest:
		return m.texts("unnest", n.Array, n.As)
	case *Extension:
		return m.texts("extension", n.Name)
	default:
		return m.texts("union")
	}
}

func (h hasher) outputs(m message, outputs []Output) message {
	for _, out := range outputs {
		if out.Expr.Column != out.Name {
			m = h.expr(m.texts(out.Name), out.Expr)
		}
	}
	return m.texts()
}

func (h hasher) expr(m message, e *Expr) message {
	switch {
	case e.IsColumn():
		return m.texts("column", e.Column, e.Type.String())
	case e.IsLiteral():
		return m.texts("literal", e.Value.String(), e.Type.String())
	}
	if _, ok := h.exprs[e]; !ok {
		call := make(message, 0, 128).texts(e.Name(), e.Type.String())
		for _, arg := range e.Args {
			call = h.expr(call, arg)
		}
		h.exprs[e] = sha256.Sum256(call)
	}
	return m.texts("call").digest(h.exprs[e])
}
