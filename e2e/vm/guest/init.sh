set -e
export PATH=/usr/sbin:/usr/bin:/bin GOGC=400
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /run /tmp /var/log /etc/kubelet/static
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
mkdir -p /dev/pts
mount -t devpts pts /dev/pts
mount -t tmpfs run /run
mount -t cgroup2 cgroup /sys/fs/cgroup
mount --make-rshared /
hostname vm
echo root:x:0:0::/:/bin/sh >/etc/passwd
touch /etc/resolv.conf /etc/hosts
ip link set lo up
ip address add 10.0.2.15/24 dev eth0
ip link set eth0 up
ip route add default via 10.0.2.2

# The tests' way in.
nc -ll -p 2222 -e /bin/sh &
# Pods would otherwise get no share of an emulated processor beside these.
mkdir /sys/fs/cgroup/system
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
echo 50 >/sys/fs/cgroup/system/cpu.weight
echo $$ >/sys/fs/cgroup/system/cgroup.procs
containerd >/var/log/containerd 2>&1 &
until [ -S /run/containerd/containerd.sock ]; do sleep 0.2; done
for image in /images/*; do ctr -n k8s.io images import "$image"; done
kubelet --config /etc/kubelet/config.yaml --kubeconfig /etc/kubelet/kubeconfig --node-ip 10.0.2.15 >/var/log/kubelet 2>&1 &
echo "guest: started"
wait
