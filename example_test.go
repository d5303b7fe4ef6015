package lockdep_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockdep/lockdep"
	"github.com/lockdep/lockdep/cycles"
)

func ExampleNewTracer() {
	cfg, err := pgxpool.ParseConfig(os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	cfg.ConnConfig.Tracer = lockdep.NewTracer(lockdep.IgnoreSites(`\.seedFixtures `))
	pool, err := pgxpool.NewWithConfig(context.Background(), cfg)
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()
}

// A runner other than lockdeptest.Verify judges the edges itself, once its tests have run.
func ExampleTakeEdges() {
	for _, note := range lockdep.TakeUnnamed() {
		fmt.Println(note.Message, "at", note.Site)
	}
	if _, err := cycles.Find(lockdep.TakeEdges()); err != nil {
		log.Fatal(err)
	}
}
