title: "Chao 2021, Table II: the step by which the cube is turned"
metrics: [kld, cc, nss, auc_judd, seconds]
claims:
  - text: "Turning the cube in finer steps helps"
    better: "10°"
    than: ["90°", "30°"]
    metrics: [kld, cc, nss, auc_judd]
groups:
  - name: Salient360! 2017
    data: salient2017
    rows:
      - label: "90°"
        run: "experiment=chao2021/branch start_from=@fov90 trainer.max_epochs=0 fresh_last_layers=false test_views.step=90"
        published: [0.653, 0.666, 0.839, 0.706, 0.02]
      - label: "30°"
        run: "experiment=chao2021/branch start_from=@fov90 trainer.max_epochs=0 fresh_last_layers=false test_views.step=30"
        published: [0.467, 0.672, 0.869, 0.722, 0.21]
      - label: "10°"
        run: "experiment=chao2021/branch start_from=@fov90 trainer.max_epochs=0 fresh_last_layers=false test_views.step=10"
        published: [0.369, 0.674, 0.872, 0.726, 1.86]
