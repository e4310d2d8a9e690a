// Package doctor is the work behind "trellis doctor": checks of a whole cluster, which change nothing.
package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/board"
	"github.com/trellis-kit/trellis/cmd/trellis/internal/kube"
	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/phrase"
)

const namesShown = 3

// Doctor examines what a board has read.
type Doctor struct {
	Session *kube.Session
	Board   *board.Board
	// ExpiresWithin is how soon the end of a credential must be to count, however new that is.
	ExpiresWithin time.Duration

	subjects []board.Subject
}

// Finding is a fault with its cure.
type Finding struct {
	Problem string `json:"problem"`
	Cure    string `json:"cure"`
}

// Result is the outcome of one check.
type Result struct {
	Check    string    `json:"check"`
	Findings []Finding `json:"findings,omitempty"`
	// Incomplete is why all or some of it could not be done.
	Incomplete string `json:"incomplete,omitempty"`
}

// Run makes every check.
func (d *Doctor) Run(ctx context.Context) (results []Result) {
	d.subjects = d.Board.Subjects()
	for _, check := range []struct {
		name string
		run  func(context.Context) ([]Finding, error)
	}{
		{"CRDs", d.crds},
		{"Leases", d.leases},
		{"Kinds and types", d.unserved},
		{"Overlaps", d.overlaps},
		{"Backends", d.backends},
		{"Deletions", d.deletions},
		{"Secrets", d.heldSecrets},
		{"Moves", d.moves},
		{"Kubeconfigs", d.kubeconfigs},
	} {
		findings, err := check.run(ctx)
		result := Result{Check: check.name, Findings: findings}
		if err != nil {
			result.Incomplete = err.Error()
		}
		results = append(results, result)
	}
	return results
}

// some names the first few objects.
func some(rows []board.Row) string {
	var names []string
	for _, row := range rows {
		if names = append(names, row.Ref()); row.Namespace != "" {
			names[len(names)-1] += " in " + row.Namespace
		}
	}
	return phrase.FirstFew(names, namesShown)
}

func (d *Doctor) rows(match func(board.Subject) bool) (rows []board.Row) {
	for _, s := range d.subjects {
		if match(s) {
			rows = append(rows, s.Row)
		}
	}
	return rows
}

func (d *Doctor) explain(row board.Row) string {
	return "trellis explain " + row.Ref() + d.Session.FlagsIn(row.Namespace)
}

func (d *Doctor) deletions(context.Context) (findings []Finding, _ error) {
	for _, group := range board.ByCause(d.rows(func(s board.Subject) bool { return !s.Row.Deleting.IsZero() })) {
		findings = append(findings, Finding{
			fmt.Sprintf("The deletion of %s is stuck, the first for %s: %s.", some(group), board.Age(group[0].Deleting), group[0].Cause),
			"See why with: " + d.explain(group[0]),
		})
	}
	return findings, nil
}

// heldSecrets reads only metadata, a page at a time.
func (d *Doctor) heldSecrets(ctx context.Context) (findings []Finding, _ error) {
	api, err := metadata.NewForConfig(d.Session.Config)
	if err != nil {
		return nil, err
	}
	for page := (metav1.ListOptions{Limit: 1000}); ; {
		list, err := api.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(d.Session.Namespace).List(ctx, page)
		if err != nil {
			return findings, err
		}
		for _, secret := range list.Items {
			if held := ourFinalizers(secret.Finalizers); secret.DeletionTimestamp != nil && len(held) > 0 {
				findings = append(findings, d.heldSecret(secret.ObjectMeta, held))
			}
		}
		if page.Continue = list.Continue; page.Continue == "" {
			return findings, nil
		}
	}
}

// ourFinalizers includes Gardener's names, under which the Secrets of backups are held.
func ourFinalizers(all []string) (ours []string) {
	for _, name := range all {
		if strings.HasPrefix(name, "trellis.dev/") || strings.HasPrefix(name, "extensions.gardener.cloud/") {
			ours = append(ours, name)
		}
	}
	return ours
}

func (d *Doctor) heldSecret(secret metav1.ObjectMeta, held []string) Finding {
	name := secret.Namespace + "/" + secret.Name
	problem := fmt.Sprintf("The Secret %s has been terminating for %s, held by %s.", name, board.Age(secret.DeletionTimestamp.Time), strings.Join(held, ", "))
	if users := d.rows(func(s board.Subject) bool { return board.SecretOf(s.Object).String() == name }); len(users) > 0 {
		return Finding{problem, "It is used by " + some(users) + ". Copy it to another name, and point them at that."}
	}
	return Finding{problem, "No spec names it, but an object may need it to clean up. Its extension lets it go once that is done; " +
		"if that is gone for good, remove the finalizer, which destroys the Secret."}
}

func (d *Doctor) moves(context.Context) (findings []Finding, _ error) {
	namespaces, err := d.Board.Namespaces()
	for _, namespace := range namespaces {
		var move struct {
			Move        int
			From        string
			Abort, Done bool
		}
		text, noted := namespace.GetAnnotations()[contract.AnnotationMove]
		name, broken := namespace.GetName(), json.Unmarshal([]byte(text), &move) != nil
		switch {
		case noted && broken:
			findings = append(findings, Finding{"The annotation " + contract.AnnotationMove + " of the namespace " + name + " is damaged.", "Put back its value, or remove it if no move is unfinished."})
		case move.Move == 0, move.Done:
		case move.From == "backup":
			findings = append(findings, Finding{"The restore of the namespace " + name + " is unfinished.", "Unless it is still running, run the same trellis restore again."})
		case move.Abort:
			findings = append(findings, Finding{"The abort of the move of the namespace " + name + " is unfinished.", "Unless it is still running, run the same trellis migrate --abort again."})
		default:
			findings = append(findings, Finding{"The move of the namespace " + name + " is unfinished.", "Unless it is still running, run the same trellis migrate again, or with --abort to take it back."})
		}
	}
	return findings, err
}
