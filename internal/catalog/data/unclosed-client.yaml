kind: unclosed-client
class: leak
title: Clients of a database, broker or cloud service are not closed
explanation: |
  Such a client owns a pool of connections, and most run goroutines that watch it. Those keep the
  client alive until it is closed, whether or not anything else refers to it.

  caulk vet finds this in source code. In a profile it shows as the connections or the goroutines
  that the clients hold.
fix: Make one client for each server and share it. Close any other on every path.
example: |
  db, err := sql.Open("pgx", address)
  if err != nil {
      return err
  }
  defer db.Close()
signs:
  source:
    - what: a Google Cloud client
      check: release
      tentative: true
      calls:
        - cloud.google.com/go/bigtable.NewClient...
        - cloud.google.com/go/datastore.NewClient...
        - cloud.google.com/go/firestore.NewClient...
        - cloud.google.com/go/logging.NewClient
        - cloud.google.com/go/pubsub.NewClient...
        - cloud.google.com/go/pubsub/v2.NewClient...
        - cloud.google.com/go/spanner.NewClient...
        - cloud.google.com/go/storage.NewGRPCClient
      # The generated gRPC clients. Those named New...RESTClient hold only idle connections.
      matching: ^cloud\.google\.com/go/.+/apiv\w+(/v\d+)?\.New(\w*[a-z])?Client$
      release: [Close]
      harmless:
        - google.golang.org/api/option.WithGRPCConn
    - what: a database client
      check: release
      tentative: true
      calls:
        - database/sql.Open
        - database/sql.OpenDB
        - github.com/jmoiron/sqlx.Open
        - github.com/jmoiron/sqlx.Connect...
        - github.com/jackc/pgx/v4/pgxpool.Connect...
        - github.com/jackc/pgx/v5/pgxpool.New
        - github.com/jackc/pgx/v5/pgxpool.NewWithConfig
        - github.com/go-redis/redis/v8.NewClient
        - github.com/go-redis/redis/v8.NewClusterClient
        - github.com/go-redis/redis/v8.NewFailoverClient
        - github.com/go-redis/redis/v8.NewUniversalClient
        - github.com/redis/go-redis/v9.NewClient
        - github.com/redis/go-redis/v9.NewClusterClient
        - github.com/redis/go-redis/v9.NewFailoverClient
        - github.com/redis/go-redis/v9.NewUniversalClient
        - github.com/gocql/gocql.NewSession
        - github.com/gocql/gocql.(*ClusterConfig).CreateSession
        - go.etcd.io/etcd/client/v3.New
        - go.mongodb.org/mongo-driver/mongo.Connect
        - go.mongodb.org/mongo-driver/v2/mongo.Connect
      release: [Close, Disconnect]
    - what: a message broker's client
      check: release
      tentative: true
      calls:
        - github.com/IBM/sarama.NewClient
        - github.com/IBM/sarama.NewClusterAdmin
        - github.com/IBM/sarama.NewConsumer
        - github.com/IBM/sarama.NewConsumerGroup
        - github.com/IBM/sarama.NewAsyncProducer
        - github.com/IBM/sarama.NewSyncProducer
        - github.com/segmentio/kafka-go.NewReader
        - github.com/twmb/franz-go/pkg/kgo.NewClient
        - github.com/nats-io/nats.go.Connect
        - github.com/rabbitmq/amqp091-go.Dial...
        - github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus.NewClient...
        - github.com/Azure/azure-sdk-for-go/sdk/messaging/azeventhubs.NewConsumerClient...
        - github.com/Azure/azure-sdk-for-go/sdk/messaging/azeventhubs.NewProducerClient...
        - github.com/Azure/azure-sdk-for-go/sdk/messaging/azeventhubs/v2.NewConsumerClient...
        - github.com/Azure/azure-sdk-for-go/sdk/messaging/azeventhubs/v2.NewProducerClient...
      release: [Close, AsyncClose, CloseDeadline, CloseAllowingRebalance, Drain]
