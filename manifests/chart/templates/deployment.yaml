apiVersion: apps/v1
kind: Deployment
metadata:
  name: davit-controller
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "davit.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      {{- include "davit.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "davit.labels" . | nindent 8 }}
    spec:
      serviceAccountName: davit-controller
      priorityClassName: davit-controller
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 6 }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations:
        {{- toYaml . | nindent 6 }}
      {{- end }}
      # Only nodes that could take a replica count, so one node, or a drain, blocks nothing.
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: DoNotSchedule
        nodeTaintsPolicy: Honor
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels:
            {{- include "davit.selector" . | nindent 12 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: controller
        image: {{ include "davit.image" (list .Values.controller.image .Chart) | quote }}
        imagePullPolicy: {{ .Values.imagePullPolicy }}
        command: [/usr/bin/davit-controller]
        args:
        - --leader-elect
        - --leader-election-namespace={{ .Release.Namespace }}
        - --launcher-image={{ include "davit.image" (list .Values.launcher.image .Chart) }}
        - --cpu-allocation-ratio={{ .Values.cpuAllocationRatio }}
        - --enable-gpu={{ .Values.gpu.enabled }}
        - --emulation={{ .Values.emulation }}
        - --log-level={{ .Values.logLevel }}
        ports:
        - name: health
          containerPort: 8081
        livenessProbe:
          httpGet:
            path: /healthz
            port: health
          timeoutSeconds: 5
        readinessProbe:
          httpGet:
            path: /readyz
            port: health
          periodSeconds: 2
          timeoutSeconds: 5
        resources:
          {{- toYaml .Values.resources | nindent 10 }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        terminationMessagePolicy: FallbackToLogsOnError
