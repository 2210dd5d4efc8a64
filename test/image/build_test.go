//go:build lab && linux

package image

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"sdn.cozystack.io/address-controller/test/controlplane"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/lab"
)

// builtVersion is passed as the Dockerfile's VERSION.
const builtVersion = "v0.0.0-image"

// builtImage is the image, unpacked.
type builtImage struct {
	rootFS string
	config struct {
		User            string
		Env, Entrypoint []string
	}
}

// buildImage builds the Dockerfile as it is. The lab reaches no registry, so the
// base image is a stand-in that has this machine's shell, Go and Go caches.
func buildImage() builtImage {
	GinkgoHelper()
	base := Captures(`(?m)^FROM .*(golang:\S+)`, ReadFile("Dockerfile"))[0]
	Expect(output("go", "env", "GOVERSION")).To(HavePrefix("go"+strings.TrimPrefix(base, "golang:")), "this machine's Go stands in for %s", base)

	standIn := buildah("from", "scratch")
	files := buildah("mount", standIn)
	output("sh", "-ec", `cp --parents --dereference /bin/sh $(ldd /bin/sh | grep -o '/[^ ]*') "$0"; mkdir -m 1777 "$0/tmp"`, files)
	buildah("config", "--env=PATH=/usr/local/go/bin:/bin", "--env=GOMODCACHE=/modules", "--env=GOCACHE=/cache",
		"--env=GOPROXY=off", "--env=GOTOOLCHAIN=local", standIn)
	buildah("commit", "--quiet", standIn, base)

	GinkgoWriter.Println("Building the image, which takes some minutes the first time.")
	// buildah's default limit on open files is higher than a machine that is itself a container may allow.
	buildah("build", "--pull-never", "--isolation=chroot", "--ulimit=nofile=20000:20000",
		"--volume="+output("go", "env", "GOROOT")+":/usr/local/go:ro",
		"--volume="+output("go", "env", "GOMODCACHE")+":/modules",
		"--volume="+output("go", "env", "GOCACHE")+":/cache",
		"--build-arg=VERSION="+builtVersion, "--tag="+lab.CurrentImage, controlplane.Path("."))

	image := builtImage{rootFS: buildah("mount", buildah("from", "--pull-never", lab.CurrentImage))}
	var inspected struct {
		OCIv1 struct{ Config json.RawMessage }
	}
	Expect(json.Unmarshal([]byte(buildah("inspect", "--type=image", lab.CurrentImage)), &inspected)).To(Succeed())
	Expect(json.Unmarshal(inspected.OCIv1.Config, &image.config)).To(Succeed())
	return image
}

// buildah keeps its images in the lab's own folder, and so sees none of the machine's.
func buildah(args ...string) string {
	GinkgoHelper()
	store := filepath.Join(os.TempDir(), "buildah")
	return output("buildah", append([]string{"--root=" + store + "/root", "--runroot=" + store + "/run", "--storage-driver=vfs"}, args...)...)
}

// output runs a program, and returns its standard output.
func output(program string, args ...string) string {
	GinkgoHelper()
	command := exec.Command(program, args...)
	var stderr strings.Builder
	command.Stderr = &stderr
	stdout, err := command.Output()
	Expect(err).NotTo(HaveOccurred(), "%s %q:\n%s%s", program, args, stdout, &stderr)
	return strings.TrimSpace(string(stdout))
}
