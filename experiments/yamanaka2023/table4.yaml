title: "Yamanaka 2023, Table 4: sets of angles"
metrics: [nss, auc_judd, cc, kld]
claims:
  - text: "(100, 110, 120) is the best set of angles"
    better: "(100, 110, 120)"
    than: ["(100, 110)", "(80, 90, 100)", "(90, 100, 110)", "(100, 110, 120, 130)", "(100, 110, 120, 130, 140)"]
groups:
  - name: Salient360! 2018
    data: salient2018
    rows:
      - label: "(100, 110)"
        run: "experiment=yamanaka2023/multi start_from=@densesal views.fov=[100,110]"
        published: [1.1736, 0.7617, 0.7874, 0.2478]
      - label: "(80, 90, 100)"
        run: "experiment=yamanaka2023/multi start_from=@densesal views.fov=[80,90,100]"
        published: [1.1438, 0.7587, 0.7678, 0.2673]
      - label: "(90, 100, 110)"
        run: "experiment=yamanaka2023/multi start_from=@densesal views.fov=[90,100,110]"
        published: [1.1897, 0.7612, 0.7961, 0.2386]
      - label: "(100, 110, 120)"
        run: "experiment=yamanaka2023/multi start_from=@densesal views.fov=[100,110,120]"
        published: [1.1937, 0.7642, 0.8010, 0.2344]
      - label: "(100, 110, 120, 130)"
        run: "experiment=yamanaka2023/multi start_from=@densesal views.fov=[100,110,120,130]"
        published: [1.1540, 0.7593, 0.7758, 0.2570]
      - label: "(100, 110, 120, 130, 140)"
        run: "experiment=yamanaka2023/multi start_from=@densesal views.fov=[100,110,120,130,140]"
        published: [1.1828, 0.7631, 0.7944, 0.2394]
