title: "Chao 2021, Figs 14 to 16: each test picture, against SalGAN360"
metrics: [kld, cc, nss]
plot: images
claims:
  - text: "With two FoVs, the new loss beats SalGAN360"
    better: "two FoVs"
    than: ["SalGAN360"]
  - text: "The third FoV adds to that"
    better: "MV-SalGAN360"
    than: ["two FoVs"]
groups:
  - name: Salient360! 2017
    data: salient2017
    stand_in: false
    rows:
      - label: "SalGAN360"
        run: "@salgan360"
      - label: "two FoVs"
        run: "@two_fovs"
      - label: "MV-SalGAN360"
        run: "@mv_salgan360"
  - name: Salient360! 2018
    data: salient2018
    rows:
      - label: "SalGAN360"
        run: "@salgan360"
      - label: "two FoVs"
        run: "@two_fovs"
      - label: "MV-SalGAN360"
        run: "@mv_salgan360"
  - name: Saliency in VR
    data: vr
    trained_on: salient2017
    rows:
      - label: "SalGAN360"
        run: "checkpoint=@salgan360"
      - label: "two FoVs"
        run: "checkpoint=@two_fovs"
      - label: "MV-SalGAN360"
        run: "checkpoint=@mv_salgan360"
