package spark

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark/internal/connect"
	"github.com/egret/egret/backends/spark/internal/lower"
	"github.com/egret/egret/backends/spark/internal/rel"
)

const (
	shufflePartitions        = "spark.sql.shuffle.partitions"
	defaultShufflePartitions = "200"
	// fewestClusterPartitions covers a cluster that is still waiting for its executors.
	fewestClusterPartitions = 16
)

// prepare configures a session, checks what the job needs, and lowers it again
// with what the server has told. It creates nothing outside the session.
func (e *engine) prepare(ctx context.Context, session *connect.Session, d backends.Deployment) (*lower.Program, lower.Server, error) {
	server := lower.Server{Layouts: map[string]lower.Layout{}}
	program, ok := d.Program.(*lower.Program)
	if !ok {
		return nil, server, errors.New("the program was not lowered for Spark")
	}
	settings, err := e.sizeShuffles(ctx, session, program.Stream)
	if err != nil {
		return nil, server, err
	}
	maps.Copy(settings, program.Settings)
	if err := session.Set(ctx, settings); err != nil {
		return nil, server, fmt.Errorf("apply the settings: %w", err)
	}
	if !program.Stream && len(program.Folders)+len(program.Checks) == 0 {
		return program, server, nil
	}

	group, groupCtx := errgroup.WithContext(ctx)
	for _, check := range program.Checks {
		group.Go(func() error { return runCheck(groupCtx, session, check) })
	}
	group.Go(func() (err error) {
		for _, folder := range program.Folders {
			if server.Layouts[folder.Source], err = layoutOf(groupCtx, session, folder); err != nil {
				return fmt.Errorf("source %s: %w", folder.Source, err)
			}
		}
		server.State, err = e.stateFolder(groupCtx, session)
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, server, err
	}
	program, err = lower.Lower(d.Plan, d.Options, server)
	return program, server, err
}

// sizeShuffles returns the setting that replaces Spark's 200 partitions, each of
// which costs a stream a state store in every micro-batch. A job's own overrides it.
func (e *engine) sizeShuffles(ctx context.Context, session *connect.Session, stream bool) (map[string]string, error) {
	const masterKey = "spark.master"
	current, err := session.GetAll(ctx, shufflePartitions, masterKey)
	master := current[masterKey]
	local := master == "local" || strings.HasPrefix(master, "local[")
	// On a cluster a batch merges its small partitions by itself.
	if err != nil || current[shufflePartitions] != defaultShufflePartitions || (!local && !stream) {
		return map[string]string{}, err
	}
	if threads := number(strings.TrimSuffix(strings.TrimPrefix(master, "local["), "]")); threads > 0 {
		e.cores.Store(threads)
	} else if e.cores.Load() == 0 {
		// A range has a partition for each core.
		cores, err := numbers(ctx, session, rel.Aggregate(rel.With(rel.Range(1<<16), rel.As("spark_partition_id()", "part")), nil,
			[]rel.Column{{SQL: "bigint(max(part) + 1)"}}))
		if err != nil {
			return nil, err
		}
		e.cores.Store(cores[0])
	}
	partitions := e.cores.Load()
	if !local { // the checkpoint fixes the number, so leave the cluster room to grow
		partitions = max(2*partitions, fewestClusterPartitions)
	}
	return map[string]string{shufflePartitions: strconv.FormatInt(partitions, 10)}, nil
}

func runCheck(ctx context.Context, session *connect.Session, check lower.Check) error {
	_, err := numbers(ctx, session, check.Relation)
	failure, ok := errors.AsType[*connect.Error](err)
	if !ok {
		return err
	}
	switch exception := failure.Root().Exception; {
	case strings.Contains(failure.Message, "Failed to find data source"):
		return fmt.Errorf("%s: the Spark server lacks the Kafka connector; start it with the jar spark-sql-kafka-0-10_2.13 of its own version", check.What)
	case strings.HasSuffix(exception, "UnknownTopicOrPartitionException"):
		return fmt.Errorf("%s does not exist; create it first", check.What)
	case strings.HasSuffix(exception, "TimeoutException"):
		return fmt.Errorf("%w from Spark to %s: %w; check its address as the Spark server sees it", backends.ErrUnreachable, check.What, err)
	case strings.HasSuffix(exception, "AuthenticationException"), strings.HasSuffix(exception, "AuthorizationException"):
		return fmt.Errorf("%w for %s: %w; check its username and password", backends.ErrUnauthorized, check.What, err)
	default:
		return fmt.Errorf("%s: %w", check.What, err)
	}
}

func layoutOf(ctx context.Context, session *connect.Session, folder lower.Folder) (layout lower.Layout, err error) {
	for record, err := range session.Records(ctx, rel.Limit(folder.Lines, 0)) {
		if err != nil {
			return layout, err
		}
		for _, field := range record.Schema().Fields()[1:] {
			layout.Partitions = append(layout.Partitions, field.Name)
		}
	}
	if folder.Groups == nil {
		return layout, nil
	}
	groups, err := texts(ctx, session, folder.Groups)
	if err != nil {
		return layout, err
	}
	for _, group := range groups {
		var header lower.Header
		for file := range strings.SplitSeq(group[0], "\n") {
			header.Files = append(header.Files, lower.Literally(unescaped(file)))
		}
		first, err := texts(ctx, session, folder.Header(header.Files[0]))
		if err != nil {
			return layout, err
		}
		if len(first) == 0 {
			continue
		}
		header.Cells = first[0][:1]
		if whole := first[0][1]; whole != "" {
			cells := csv.NewReader(strings.NewReader(whole))
			cells.Comma, cells.LazyQuotes = folder.Separator, true
			if header.Cells, err = cells.Read(); err != nil {
				return layout, fmt.Errorf("read the header %q: %w", whole, err)
			}
		}
		layout.Headers = append(layout.Headers, header)
	}
	return layout, nil
}

// setUp gives the session the job's jars, functions and views.
func setUp(ctx context.Context, session *connect.Session, program *lower.Program) error {
	for _, jar := range program.Jars {
		data, err := jar.Read()
		if err == nil {
			err = session.AddJar(ctx, jar.Name, data)
		}
		if err != nil {
			return fmt.Errorf("add jar %s: %w", jar.Name, err)
		}
	}
	for _, command := range program.Setup {
		if _, err := session.Run(ctx, command); err != nil {
			return err
		}
	}
	return nil
}
