title: "Yamanaka 2023, Fig. 9: NSS at each elevation"
metrics: [nss]
plot: elevations
note: The published values are the overall NSS of Table 2. elevations.csv has the curves, in bands of 15°.
groups:
  - name: Salient360! 2018
    data: salient2018
    rows:
      - label: "not fine-tuned, no bias"
        run: "@untuned"
        published: [0.8711]
      - label: "not fine-tuned, multi-bias"
        run: "@untuned_multi_bias"
        published: [0.8986]
      - label: "fine-tuned, no bias"
        run: "@no_bias"
        published: [1.1083]
      - label: "fine-tuned, single bias"
        run: "@single_bias"
        published: [1.1108]
      - label: "fine-tuned, multi-bias"
        run: "@sav"
        published: [1.1601]
