# kubectl apply -k deploy/kubernetes, after the steps in docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: git-mcp
resources: [gateway.yaml, redis.yaml, route.yaml]
images:
  - name: git-mcp-gateway
    newName: git-mcp-gateway # where you pushed the image
    newTag: 0.2.0
# The map keeps its name, so a changed file reaches the running pods, and watch_config reloads it.
configMapGenerator:
  - name: git-mcp-gateway
    files: [gateway.yaml=config.yaml]
    options: { disableNameSuffixHash: true }
