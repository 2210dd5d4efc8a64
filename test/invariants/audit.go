package invariants

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
)

// auditLog knows the core's successful writes. Each names the version that it
// replaced, which ties it to one step of the history.
type auditLog struct {
	path   string
	offset int64
	writes map[replaced]write
	// open are the requests that have begun and have no outcome in the log yet.
	open sets.Set[types.UID]
}

type replaced struct{ path, version string }

type write struct {
	at time.Time
	// removes is set for a patch that takes off the last finalizer. The API server
	// then deletes the object by its UID alone, so another write can come between.
	removes bool
}

func newAuditLog(path string) *auditLog {
	return &auditLog{path: path, writes: map[replaced]write{}, open: sets.New[types.UID]()}
}

// catchUp returns once the log has the outcome of every request that began before
// the call. An outcome is logged after its write has reached etcd.
func (a *auditLog) catchUp(ctx context.Context) ([]string, error) {
	blind, err := a.read()
	if err != nil {
		return nil, err
	}
	awaited := a.open.Clone()
	err = wait.PollUntilContextTimeout(ctx, 2*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		more, err := a.read()
		blind = append(blind, more...)
		return awaited.Intersection(a.open).Len() == 0, err
	})
	if err != nil {
		return nil, fmt.Errorf("waiting for the audit log: %w", err)
	}
	return blind, nil
}

// read takes in new entries, and describes the writes that were no compare-and-swap.
func (a *auditLog) read() ([]string, error) {
	file, err := os.Open(a.path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // It was only read.
	var blind []string
	for lines := bufio.NewReader(io.NewSectionReader(file, a.offset, math.MaxInt64-a.offset)); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return blind, nil
		}
		a.offset += int64(len(line))
		var entry auditv1.Event
		if err := errors.Join(err, json.Unmarshal(line, &entry)); err != nil {
			return nil, fmt.Errorf("reading the audit log: %w", err)
		}
		if entry.Stage == auditv1.StageRequestReceived {
			a.open.Insert(entry.AuditID)
			continue
		}
		a.open.Delete(entry.AuditID)
		if entry.ResponseStatus == nil || entry.ResponseStatus.Code >= http.StatusMultipleChoices {
			continue
		}
		target := path.Join(entry.ObjectRef.Resource, entry.ObjectRef.Namespace, entry.ObjectRef.Name)
		if version := conditionOf(entry); version == "" {
			blind = append(blind, fmt.Sprintf("the core sent an unconditional %s for %s", entry.Verb, target))
		} else {
			a.writes[replaced{path: target, version: version}] = write{
				at: entry.RequestReceivedTimestamp.Time, removes: bytes.Contains(entry.RequestObject.Raw, []byte(`"finalizers":null`)),
			}
		}
	}
}

// conditionOf returns the resourceVersion that a write depended on, or "".
func conditionOf(entry auditv1.Event) string {
	var body struct {
		Metadata, Preconditions struct{ UID, ResourceVersion string }
	}
	if entry.RequestObject == nil || json.Unmarshal(entry.RequestObject.Raw, &body) != nil {
		return ""
	}
	if body.Preconditions.UID != "" {
		return body.Preconditions.ResourceVersion
	}
	return body.Metadata.ResourceVersion
}

// take reports whether the core replaced that version, and when.
func (a *auditLog) take(path, version string, removed bool) (time.Time, bool) {
	key := replaced{path: path, version: version}
	w, found := a.writes[key]
	delete(a.writes, key)
	return w.at, found && (removed || !w.removes)
}
