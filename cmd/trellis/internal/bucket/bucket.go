// Package bucket reads and writes objects in an S3-compatible store, which the AWS SDK's usual variables and files choose.
package bucket

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

const (
	scheme         = "s3://"
	answerTimeout  = 30 * time.Second
	requestTimeout = 10 * time.Minute
	// markName is the metadata in which an object says who wrote it.
	markName = "trellis-source"
)

var namePattern = regexp.MustCompile(`^[\w.-]{3,255}$`)

// Bucket is one bucket of a store.
type Bucket struct {
	name   string
	client *s3.Client
}

// IsURL reports whether a location is in a bucket.
func IsURL(location string) bool {
	return strings.HasPrefix(strings.ToLower(strings.TrimSpace(location)), scheme)
}

// Open returns the bucket of an s3:// URL and the key in it, without slashes at its ends. It does not contact the store.
func Open(ctx context.Context, location string) (b *Bucket, key string, err error) {
	name, key, _ := strings.Cut(strings.TrimSpace(location)[len(scheme):], "/")
	if !namePattern.MatchString(name) { // It may hold a password, so it is not quoted.
		return nil, "", errors.New("the URL does not name a bucket; write s3://BUCKET/PREFIX, with the store's address in AWS_ENDPOINT_URL " +
			"and the credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	if key = strings.Trim(key, "/"); regexp.MustCompile(`(^|/)\.\.?(/|$)|//`).MatchString(key) {
		return nil, "", fmt.Errorf(`the prefix %q has an empty part, "." or "..", which stores treat differently; leave that out`, key)
	}
	cfg, err := loadConfig(ctx)
	if err != nil {
		return nil, "", err
	}
	client := s3.NewFromConfig(cfg, func(o *s3.Options) {
		if o.BaseEndpoint != nil {
			o.BaseEndpoint = aws.String(strings.TrimSpace(*o.BaseEndpoint))
			o.UsePathStyle = !strings.EqualFold(strings.TrimSpace(os.Getenv("TRELLIS_S3_ADDRESSING")), "virtual")
		}
	})
	if endpoint := client.Options().BaseEndpoint; endpoint != nil {
		if u, err := url.Parse(*endpoint); err != nil || u.Host == "" || u.User != nil || u.Scheme != "https" && u.Scheme != "http" {
			return nil, "", errors.New("the store's address is not a plain URL; write AWS_ENDPOINT_URL as https://HOST:PORT")
		}
	}
	return &Bucket{name, client}, key, nil
}

func loadConfig(ctx context.Context) (aws.Config, error) {
	client := awshttp.NewBuildableClient().WithTimeout(requestTimeout).
		WithTransportOptions(func(t *http.Transport) { t.ResponseHeaderTimeout = answerTimeout })
	cfg, err := config.LoadDefaultConfig(ctx, config.WithHTTPClient(client), config.WithLogger(logging.Nop{}),
		// Many stores do not know the SDK's newer checksums. Put reads its object back instead.
		config.WithRequestChecksumCalculation(aws.RequestChecksumCalculationWhenRequired),
		config.WithResponseChecksumValidation(aws.ResponseChecksumValidationWhenRequired))
	if err != nil {
		return cfg, fmt.Errorf("the settings for S3 cannot be read: %w; check the AWS_ variables and ~/.aws/config", err)
	}
	cfg.Region = cmp.Or(strings.TrimSpace(cfg.Region), "us-east-1")
	source := cfg.Credentials
	cfg.Credentials = aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		c, err := source.Retrieve(ctx) // A Secret that was made from a file often ends in a line break.
		c.AccessKeyID, c.SecretAccessKey, c.SessionToken = strings.TrimSpace(c.AccessKeyID), strings.TrimSpace(c.SecretAccessKey), strings.TrimSpace(c.SessionToken)
		return c, err
	})
	if _, err := cfg.Credentials.Retrieve(ctx); err != nil {
		return cfg, fmt.Errorf("there are no credentials for S3: %w; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE", err)
	}
	return cfg, nil
}

// URL names a key.
func (b *Bucket) URL(key string) string { return scheme + b.name + "/" + key }

// List returns the keys that begin with the prefix, and refuses more than the limit.
func (b *Bucket) List(ctx context.Context, prefix string, limit int) (keys []string, err error) {
	for pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: &prefix}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, b.explain("listing", prefix, err)
		}
		for _, object := range page.Contents {
			keys = append(keys, aws.ToString(object.Key))
		}
		if len(keys) > limit {
			return nil, fmt.Errorf("%s holds more than %d objects; give a longer prefix", b.URL(prefix), limit)
		}
	}
	return keys, nil
}

// Get opens an object. If there is none, the error is [os.ErrNotExist].
func (b *Bucket) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	object, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: &key})
	if err != nil {
		return nil, b.explain("reading", key, err)
	}
	return object.Body, nil
}

// Put stores an object with a mark, and succeeds only if the same content comes back.
func (b *Bucket) Put(ctx context.Context, key string, content []byte, mark string) error {
	sum := md5.Sum(content) // Every store checks this one, and object lock demands one.
	_, err := b.client.PutObject(ctx, &s3.PutObjectInput{
		Bucket: &b.name, Key: &key, Body: bytes.NewReader(content),
		ContentMD5: aws.String(base64.StdEncoding.EncodeToString(sum[:])), Metadata: map[string]string{markName: mark},
	})
	if err != nil {
		return b.explain("writing", key, err)
	}
	body, err := b.Get(ctx, key)
	if err != nil {
		return fmt.Errorf("the upload could not be verified: %w", err)
	}
	defer body.Close()
	stored, err := io.ReadAll(io.LimitReader(body, int64(len(content))+1))
	if err != nil {
		return fmt.Errorf("the upload could not be verified: %w", b.explain("reading", key, err))
	}
	if !bytes.Equal(stored, content) { // Left there, it would pass for the newest backup.
		return errors.Join(fmt.Errorf("%s came back with other content than was sent; check the store, and any proxy before it", b.URL(key)), b.Delete(ctx, key))
	}
	return nil
}

// Mark returns what Put gave an object, or nothing if another program wrote it.
func (b *Bucket) Mark(ctx context.Context, key string) (string, error) {
	object, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.name, Key: &key})
	if err != nil {
		return "", b.explain("reading", key, err)
	}
	return object.Metadata[markName], nil
}

// Delete removes an object.
func (b *Bucket) Delete(ctx context.Context, key string) error {
	if _, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: &key}); err != nil {
		return b.explain("removing", key, err)
	}
	return nil
}

var cures = map[string]string{
	"NoSuchBucket":                 "create the bucket, or check its name and AWS_ENDPOINT_URL",
	"AccessDenied":                 "use credentials that may do that",
	"Forbidden":                    "use credentials that may do that",
	"InvalidAccessKeyId":           "check AWS_ACCESS_KEY_ID, and for a store other than Amazon's, AWS_ENDPOINT_URL",
	"SignatureDoesNotMatch":        "check AWS_SECRET_ACCESS_KEY",
	"ExpiredToken":                 "renew the credentials",
	"PermanentRedirect":            "set AWS_REGION to the bucket's region",
	"AuthorizationHeaderMalformed": "set AWS_REGION to the bucket's region",
	"RequestTimeTooSkewed":         "set this machine's clock",
}

func (b *Bucket) explain(doing, key string, err error) error {
	cure := "check AWS_ENDPOINT_URL, and that the store is up"
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		code := refusal.ErrorCode()
		if code == "NoSuchKey" || code == "NotFound" {
			return fmt.Errorf("%s %s: %w", doing, b.URL(key), os.ErrNotExist)
		}
		err, cure = fmt.Errorf("the store answers %s", strings.TrimSuffix(code+": "+refusal.ErrorMessage(), ": ")), cmp.Or(cures[code], cure)
	} else if unsent, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
		err = unsent.Err
	}
	return fmt.Errorf("%s %s: %w; %s", doing, b.URL(key), err, cure)
}
