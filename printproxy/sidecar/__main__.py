from printproxy.sidecar.worker import serve

serve()
