"""Lab hosts that run Docker, Podman or a one-node Kubernetes, each with the images `busybox`, `lean` and `bare`.

`lean` has dash for its shell, and no awk. `bare` has no shell: only /tail, and a /log to follow.
"""

import os
import shutil
import subprocess
from pathlib import Path

from tests.lab.hosts.image import HERE, HOST_ROOT_ID, LabError, layer, server_image
from tests.lab.hosts.lab import Host, Lab

KUBERNETES = ("kubernetes-server=1.34", "kubernetes-node=1.34", "kubernetes-client=1.34", "etcd")
_PROGRAMS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kubectl", "etcd")
_FILE_SYSTEMS = """
mkdir -p /tmp/busybox/{bin,etc,root,tmp,var/tmp} /tmp/bare; chmod 1777 /tmp/busybox/{,var/}tmp
cp /bin/busybox /tmp/busybox/bin; chroot /tmp/busybox /bin/busybox --install -s /bin
printf 'root:x:0:0::/root:/bin/sh\\napp:x:1000:1000::/:/bin/sh\\n' > /tmp/busybox/etc/passwd
printf 'root:x:0:\\napp:x:1000:\\n' > /tmp/busybox/etc/group
cp -a /tmp/busybox /tmp/lean; rm /tmp/lean/bin/{sh,awk,setsid}
cp /bin/dash /tmp/lean/bin/sh; cp /bin/setsid /tmp/lean/bin  # BusyBox's own would find its built-in awk
cp --parents $(ldd /bin/dash | grep -o '/[^ ]*') /tmp/lean
cp /bin/busybox /tmp/bare/tail; echo 'listening on :8080' > /tmp/bare/log
for image in busybox lean bare; do tar -C /tmp/$image -cf /tmp/$image.tar .; done
"""


def boot_docker(lab: Lab, name: str, address: str) -> Host:
    """Only root and, by sudo, `admin` may use Docker."""
    host = lab.boot(name, address, server_image("docker.io busybox-static"), {"/var/lib/docker": 256})
    host.wait_until_booted()
    host.run(_FILE_SYSTEMS + "for image in busybox lean bare; do docker import /tmp/$image.tar $image; done")
    return host


def boot_podman(lab: Lab, name: str, address: str) -> Host:
    """The images are root's."""
    host = lab.boot(name, address, server_image("podman busybox-static"), {"/var/lib/containers": 256})
    host.wait_until_booted()
    host.run(
        _FILE_SYSTEMS
        + """
        printf '%s\\n' [storage] 'driver="vfs"' 'runroot="/run/containers/storage"' \
            'graphroot="/var/lib/containers/storage"' > /etc/containers/storage.conf
        printf '%s\\n' [containers] 'netns="host"' 'default_ulimits=[]' [engine] 'cgroup_manager="cgroupfs"' \
            > /etc/containers/containers.conf
        for image in busybox lean bare; do podman import -q /tmp/$image.tar $image; done
        """
    )
    return host


def boot_kubernetes(lab: Lab, name: str, address: str) -> Host:
    """Every login has a kubeconfig, with the contexts `lab`, which is current, and `other`."""
    disks = {"/var/lib/containerd": 512, "/var/lib/kubelet": 64}
    host = lab.boot(name, address, kubernetes_image(), disks, megabytes=2048)
    host.wait_until_booted()
    host.run(f"ADDRESS={address}\n{_FILE_SYSTEMS}{(HERE / 'kubernetes.sh').read_text()}", timeout=600)
    return host


def kubernetes_image() -> list[Path]:
    layers = server_image("containerd containernetworking-plugins busybox-static")
    return [*layers, layer("kubernetes", KUBERNETES, _fetch_kubernetes)]


def _fetch_kubernetes(folder: Path) -> None:
    """Debian has no Kubernetes server, so the programs come from conda-forge."""
    installer = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if installer is None:
        raise LabError("Kubernetes comes from conda-forge: install micromamba, mamba or conda")
    prefix, programs = folder / "conda", folder / "upper/usr/local/bin"
    subprocess.run([installer, "create", "-qy", "-p", prefix, "-c", "conda-forge", *KUBERNETES], check=True)
    programs.mkdir(parents=True)
    for program in _PROGRAMS:
        shutil.copy(prefix / "bin" / program, programs)
    shutil.rmtree(prefix)
    for path in folder.rglob("*"):
        os.chown(path, HOST_ROOT_ID, HOST_ROOT_ID)
