- op: remove
  path: /spec/volumeClaimTemplates
- op: add
  path: /spec/template/spec/volumes/-
  value: {name: staging, emptyDir: {}}
- op: add
  path: /spec/template/spec/containers/0/env/-
  value: {name: P_ACK, value: bucket}
- op: replace
  path: /spec/template/spec/containers/0/lifecycle/preStop/exec/command
  value: [sleep, "5"]
- op: replace
  path: /spec/template/spec/terminationGracePeriodSeconds
  value: 40
