title: "Yamanaka 2023, Table 3: one angle of view (SAV) against three (MAV)"
metrics: [nss, auc_judd, cc, kld]
claims:
  - text: "Three angles beat one"
    better: "MAV Arch 4"
    than: ["SAV"]
  - text: "Arch 4 is the best attention module"
    better: "MAV Arch 4"
    than: ["MAV Arch 1", "MAV Arch 2", "MAV Arch 3"]
groups:
  - name: Salient360! 2018
    data: salient2018
    rows:
      - label: "SAV"
        run: "@sav"
        published: [1.1601, 0.7541, 0.7345, 0.3005]
      - label: "MAV Arch 1"
        run: "experiment=yamanaka2023/multi start_from=@densesal pipeline.arch=1"
        published: [1.1638, 0.7604, 0.7789, 0.2523]
      - label: "MAV Arch 2"
        run: "experiment=yamanaka2023/multi start_from=@densesal pipeline.arch=2"
        published: [1.1728, 0.7617, 0.7879, 0.2467]
      - label: "MAV Arch 3"
        run: "experiment=yamanaka2023/multi start_from=@densesal pipeline.arch=3"
        published: [1.1732, 0.7618, 0.7881, 0.2427]
      - label: "MAV Arch 4"
        run: "@mav"
        published: [1.1937, 0.7642, 0.8010, 0.2344]
