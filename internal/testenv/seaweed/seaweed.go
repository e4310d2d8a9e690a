// Package seaweed runs SeaweedFS, a real S3-compatible store, on loopback.
package seaweed

import (
	"context"
	"crypto/rand"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

// The keys that the store knows. Admin may do anything, and Reader only read and list. Both have the secret Secret.
const (
	Admin  = "admin"
	Reader = "reader"
	Secret = "not-a-secret"

	// Bucket is the store's one bucket. Specs share it, each under a prefix.
	Bucket = "backups"

	identities = `{"identities": [
	  {"name": "admin", "credentials": [{"accessKey": "admin", "secretKey": "not-a-secret"}], "actions": ["Admin", "Read", "Write", "List"]},
	  {"name": "reader", "credentials": [{"accessKey": "reader", "secretKey": "not-a-secret"}], "actions": ["Read", "List"]}]}`
)

// Store is a running server.
type Store struct {
	Endpoint string
	client   *s3.Client
}

// Start returns a store that has taken a write.
func Start(ctx context.Context) *Store {
	GinkgoHelper()
	weed := testenv.RequireProgram("weed", "micromamba install -c conda-forge seaweedfs")
	dir, err := os.MkdirTemp("", "weed") // It is short enough for a socket's path.
	Expect(err).NotTo(HaveOccurred())
	specs.Cleanup(func() { Expect(os.RemoveAll(dir)).To(Succeed()) })
	Expect(os.WriteFile(filepath.Join(dir, "s3.json"), []byte(identities), 0o600)).To(Succeed())

	args := []string{
		"-logtostderr", "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=" + dir, "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=0", "-volume.preStopSeconds=0",
		"-s3", "-s3.port.iceberg=0", "-s3.config=" + filepath.Join(dir, "s3.json"),
		"-s3.localSocket=" + filepath.Join(dir, "s3.sock"), "-filer.localSocket=" + filepath.Join(dir, "filer.sock"),
	}
	s, taken := &Store{}, map[string]bool{}
	for flag := range strings.FieldsSeq("master.port master.port.grpc volume.port volume.port.grpc filer.port filer.port.grpc s3.port.grpc s3.port") {
		address := testenv.FreeAddress()
		for taken[address] {
			address = testenv.FreeAddress()
		}
		_, port, _ := net.SplitHostPort(address)
		args, s.Endpoint, taken[address] = append(args, "-"+flag+"="+port), "http://"+address, true
		if part, isRPC := strings.CutSuffix(flag, ".port.grpc"); isRPC { // No flag moves this socket, and weed leaves it.
			specs.Cleanup(func() { _ = os.Remove("/tmp/seaweedfs-" + part + "-grpc-" + port + ".sock") })
		}
	}
	server := testenv.StartWithEnv([]string{"HOME=" + dir, "AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY="}, weed, args...)

	s.client = s3.New(s3.Options{
		Region: "us-east-1", BaseEndpoint: &s.Endpoint, UsePathStyle: true, RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider(Admin, Secret, ""),
	})
	Eventually(func() error {
		if server.ExitCode() != -1 {
			StopTrying("weed has ended").Now()
		}
		_, _ = s.client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new(Bucket)}) // It may be there from the last try.
		return s.Put(ctx, "up", "up", nil)
	}).Should(Succeed())
	return s
}

// Env points the AWS SDK at the store, and keeps it from this machine's settings and from instance metadata.
func (s *Store) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + s.Endpoint, "AWS_ENDPOINT_URL_S3=" + s.Endpoint, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=false",
		"AWS_ACCESS_KEY_ID=" + Admin, "AWS_SECRET_ACCESS_KEY=" + Secret, "AWS_SESSION_TOKEN=", "AWS_PROFILE=",
		"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"AWS_WEB_IDENTITY_TOKEN_FILE=", "AWS_CONTAINER_CREDENTIALS_FULL_URI=", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI=",
	}
}

// Prefix returns a prefix that no other spec has, and its URL.
func Prefix() (prefix, url string) {
	prefix = strings.ToLower(rand.Text())
	return prefix, "s3://" + Bucket + "/" + prefix
}

// Put stores an object as another program would.
func (s *Store) Put(ctx context.Context, key, content string, metadata map[string]string) error {
	_, err := s.client.PutObject(ctx, &s3.PutObjectInput{Bucket: new(Bucket), Key: &key, Body: strings.NewReader(content), Metadata: metadata})
	return err
}

// Keys lists the first thousand keys that begin with the prefix.
func (s *Store) Keys(ctx context.Context, prefix string) (keys []string) {
	GinkgoHelper()
	page, err := s.client.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: new(Bucket), Prefix: &prefix})
	Expect(err).NotTo(HaveOccurred())
	for _, object := range page.Contents {
		keys = append(keys, *object.Key)
	}
	return keys
}
