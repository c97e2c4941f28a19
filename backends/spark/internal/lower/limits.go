package lower

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/egret/egret/backends/spark/internal/pb"
	"github.com/egret/egret/backends/spark/internal/rel"
	"github.com/egret/egret/compile/plan"
)

const (
	// mostDepth stays below the chains that overflow the stack of a default server.
	mostDepth = 250
	// mostSteps is a depth of the plan that is refused without the work of lowering it.
	mostSteps = 4 * mostDepth
	// mostRelations bounds a query once Spark has put its views in place.
	mostRelations = 20_000
	// mostBytes stays below the server's default limit on a request.
	mostBytes = 120 << 20
)

const remedy = "write an intermediate result to a sink, and go on from it in a second job"

func checkDepth(p *plan.Plan) error {
	if len(p.Steps) <= mostSteps {
		return nil
	}
	depths := make(map[plan.Node]int, len(p.Steps))
	for _, step := range p.Steps {
		for _, input := range step.Inputs() {
			depths[step] = max(depths[step], depths[*input]+1)
		}
		if depths[step] > mostSteps {
			return plan.Refuse(step.Props().Site, "the job is more than %d steps deep, which would overflow Spark's stack", mostSteps).Instead(remedy)
		}
	}
	return nil
}

type size struct{ depth, relations int }

// inputs returns what a relation reads, and for a view its definition.
func (l *lowering) inputs(r *pb.Relation) []*pb.Relation {
	if view := l.views[r.GetRead().GetNamedTable().GetUnparsedIdentifier()]; view != nil {
		return []*pb.Relation{view}
	}
	return rel.Inputs(r)
}

// scans returns [Query.Scans] of a relation that has passed checkSizes.
func (l *lowering) scans(root *pb.Relation) (counts []int64) {
	var streams []*pb.Relation
	var walk func(*pb.Relation)
	walk = func(r *pb.Relation) {
		if r.GetRead().GetIsStreaming() {
			if !slices.Contains(streams, r) {
				streams, counts = append(streams, r), append(counts, 0)
			}
			counts[slices.Index(streams, r)]++
		}
		for _, input := range l.inputs(r) {
			walk(input)
		}
	}
	walk(root)
	return counts
}

func (l *lowering) checkSizes() {
	sizes := map[*pb.Relation]size{}
	var measure func(*pb.Relation) size
	measure = func(r *pb.Relation) size {
		total, known := sizes[r]
		if known {
			return total
		}
		for _, input := range l.inputs(r) {
			in := measure(input)
			total = size{max(total.depth, in.depth), min(total.relations+in.relations, mostRelations)}
		}
		sizes[r] = size{total.depth + 1, total.relations + 1}
		return sizes[r]
	}
	check := func(r *pb.Relation) {
		site := l.plan.Sinks[0].Site
		switch total := measure(r); {
		case total.depth > mostDepth:
			l.errs.Refuse(site, "the job is more than %d Spark relations deep, which would overflow Spark's stack", mostDepth).Instead(remedy)
		case total.relations > mostRelations:
			l.errs.Refuse(site, "the job is more than %d Spark relations, counting a shared step at each use", mostRelations).Instead(remedy)
		case proto.Size(r) > mostBytes:
			l.errs.Refuse(site, "the job and its in-memory rows take more than the %d MiB of one request to Spark", mostBytes>>20).
				Instead("read the rows from a file")
		}
	}
	for _, view := range l.views {
		if len(l.errs) == 0 {
			check(view)
		}
	}
	for _, input := range l.program.Inputs {
		check(input.Input)
	}
	for _, q := range l.program.Queries {
		check(q.Input)
	}
}
