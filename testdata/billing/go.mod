module example.com/billing

go 1.25.0

require (
	github.com/jackc/pgx/v5 v5.8.0
	github.com/lockdep/lockdep v0.0.0
)

require (
	github.com/jackc/pgpassfile v1.0.0 // indirect
	github.com/jackc/pgservicefile v0.0.0-20240606120523-5a60cdf6a761 // indirect
	github.com/jackc/puddle/v2 v2.2.2 // indirect
	github.com/sqlc-dev/oliphant v0.2.0 // indirect
	golang.org/x/sync v0.17.0 // indirect
	golang.org/x/text v0.29.0 // indirect
	google.golang.org/protobuf v1.36.12 // indirect
)

replace github.com/lockdep/lockdep => ../..

tool github.com/lockdep/lockdep/cmd/lockdep
