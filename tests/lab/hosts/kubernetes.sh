# Makes this host a cluster of one node. Runs as its root. Given: ADDRESS, and /tmp/IMAGE.tar for each image.
mkdir -p /etc/kubernetes /etc/cni/net.d; cd /etc/kubernetes
serve() { systemd-run -q --unit "$1" -p Delegate=yes -p Restart=always "$@"; }
patiently() { for _ in {1..400}; do "$@" > /dev/null 2>&1 && return; sleep 1; done; "$@"; }

cat > /etc/containerd/config.toml <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "lab.test/busybox:1"
restrict_oom_score_adj = true
disable_apparmor = true
disable_hugetlb_controller = true
cni.bin_dir = "/usr/lib/cni"
END
cat > /etc/cni/net.d/10-pods.conf <<END
{"cniVersion": "0.4.0", "name": "pods", "type": "bridge", "bridge": "pods0", "isGateway": true,
 "ipam": {"type": "host-local", "subnet": "10.88.0.0/24"}}
END
systemctl restart containerd
for image in busybox lean bare; do
    mkdir $image; cp /tmp/$image.tar $image/layer.tar; digest=$(sha256sum < $image/layer.tar)
    echo '{"architecture": "'"$(dpkg --print-architecture)"'", "os": "linux",
        "config": {"Env": ["PATH=/bin"], "Cmd": ["sleep", "inf"]},
        "rootfs": {"type": "layers", "diff_ids": ["sha256:'"${digest%% *}"'"]}}' > $image/config.json
    echo '[{"Config": "config.json", "RepoTags": ["lab.test/'$image':1"], "Layers": ["layer.tar"]}]' \
        > $image/manifest.json
    tar -C $image -c manifest.json config.json layer.tar | ctr -n k8s.io images import -
done

token=$(openssl rand -hex 16)
echo "$token,admin,admin,system:masters" > tokens.csv
openssl genrsa -out accounts.key 2048
cat > config <<END
apiVersion: v1
kind: Config
clusters:
- {name: lab, cluster: {server: "https://$ADDRESS:6443", insecure-skip-tls-verify: true}}
- {name: other, cluster: {server: "https://127.0.0.1:1"}}
users: [{name: admin, user: {token: $token}}]
contexts: [{name: lab, context: {cluster: lab, user: admin}}, {name: other, context: {cluster: other, user: admin}}]
current-context: lab
END
for user in root ops admin; do
    home=$(getent passwd $user | cut -d: -f6)
    install -d -o $user "$home/.kube"; install -m 600 -o $user config "$home/.kube/config"
done
cat > kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
featureGates: {KubeletInUserNamespace: true}
cgroupDriver: cgroupfs
failSwapOn: false
localStorageCapacityIsolation: false
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
END

serve etcd --data-dir /run/etcd
serve kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir "$PWD/certificates" \
    --token-auth-file "$PWD/tokens.csv" --advertise-address "$ADDRESS" --kubelet-preferred-address-types InternalIP \
    --service-account-key-file "$PWD/accounts.key" --service-account-signing-key-file "$PWD/accounts.key" \
    --service-account-issuer https://lab.test --service-cluster-ip-range 10.96.0.0/24 \
    --disable-admission-plugins ServiceAccount
patiently kubectl get --raw /readyz
serve kube-controller-manager --kubeconfig "$PWD/config" --leader-elect=false --secure-port 0 \
    --controllers deployment,replicaset,garbagecollector,nodelifecycle
serve kube-scheduler --kubeconfig "$PWD/config" --leader-elect=false --secure-port 0
serve kubelet --kubeconfig "$PWD/config" --config "$PWD/kubelet.yaml" --node-ip "$ADDRESS"
patiently kubectl wait --for condition=Ready "node/$(hostname)" --timeout 20s
