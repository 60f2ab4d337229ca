title: "Yamanaka 2023, Table 5: MainNets, and other methods"
metrics: [nss, auc_judd, cc, kld]
note: >-
  The paper trains these rows on 40 pictures only; here they use the data's training split, as Tables 2 to 4 do.
  The quoted rows were scored by another protocol against the 2017 maps. Below paper scale, all three MainNets are
  their designs on one small backbone.
claims:
  - text: "DenseSal is the best MainNet"
    better: "DenseSal MAV"
    than: ["DPNSal MAV", "DeepGaze IIE MAV"]
  - text: "Three angles beat one with DPNSal"
    better: "DPNSal MAV"
    than: ["DPNSal SAV"]
  - text: "Three angles beat one with DeepGaze IIE"
    better: "DeepGaze IIE MAV"
    than: ["DeepGaze IIE SAV"]
groups:
  - name: Salient360! 2018
    data: salient2018
    rows:
      - {label: "TU Munich", published: [0.805, 0.726, 0.579, 0.449], quoted: true}
      - {label: "SJTU", published: [0.918, 0.735, 0.532, 0.481], quoted: true}
      - {label: "CDSR", published: [0.936, 0.736, 0.538, 0.508], quoted: true}
      - {label: "GBVS360-Eq", published: [0.851, 0.714, 0.527, 0.698], quoted: true}
      - {label: "SalNet360", published: [0.757, 0.702, 0.536, 0.487], quoted: true}
      - label: "DenseSal SAV"
        run: "@sav"
        published: [1.1405, 0.7537, 0.7622, 0.2781]
      - label: "DenseSal MAV"
        run: "@mav"
        published: [1.1751, 0.7623, 0.7891, 0.2464]
      - label: "DPNSal SAV"
        run: "experiment=yamanaka2023/single net=dpnsal start_from=@dpnsal"
        published: [1.0858, 0.7509, 0.7178, 0.3112]
      - label: "DPNSal MAV"
        run: "experiment=yamanaka2023/multi net=dpnsal start_from=@dpnsal"
        published: [1.1105, 0.7539, 0.7296, 0.3061]
      - label: "DeepGaze IIE SAV"
        run: "experiment=yamanaka2023/single net=deepgaze start_from=@deepgaze"
        published: [0.9446, 0.7275, 0.6169, 0.4053]
      - label: "DeepGaze IIE MAV"
        run: "experiment=yamanaka2023/multi net=deepgaze start_from=@deepgaze"
        published: [0.9836, 0.7359, 0.6465, 0.3770]
