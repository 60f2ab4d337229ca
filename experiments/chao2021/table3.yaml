title: "Chao 2021, Table III: single FoVs and their best fusions"
metrics: [kld, cc, nss, auc_judd]
note: Weights are chosen on the validation pictures. R is the sum of a row's ranks.
rank_sum: true
claims:
  - text: "Fusing three FoVs beats each alone"
    better: "FoV90+120+360"
    than: ["FoV90", "FoV120", "FoV360"]
groups:
  - name: Salient360! 2017
    data: salient2017
    rows:
      - label: "FoV90"
        run: "@fov90"
        published: [0.369, 0.674, 0.872, 0.726]
      - label: "FoV120"
        run: "@fov120"
        published: [0.408, 0.649, 0.916, 0.738]
      - label: "FoV360"
        run: "@fov360"
        published: [0.458, 0.572, 0.980, 0.752]
      - label: "FoV90+120"
        run: "experiment=chao2021/fusion fusion.branches=[@fov90,@fov120]"
        published: [0.385, 0.680, 0.917, 0.735]
        note: published with 0.4, 0.6
      - label: "FoV90+360"
        run: "@two_fovs"
        published: [0.381, 0.643, 0.988, 0.749]
        note: published with 0.5, 0.5
      - label: "FoV120+360"
        run: "experiment=chao2021/fusion fusion.branches=[@fov120,@fov360]"
        published: [0.402, 0.633, 0.993, 0.750]
        note: published with 0.5, 0.5
      - label: "FoV90+120+360"
        run: "@mv_salgan360"
        published: [0.363, 0.662, 0.978, 0.747]
        note: published with 0.2, 0.5, 0.3
