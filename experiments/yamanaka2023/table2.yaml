title: "Yamanaka 2023, Table 2: fine-tuning and the equator bias"
metrics: [nss, auc_judd, cc, kld]
claims:
  - text: "Fine-tuning helps"
    better: "fine-tuned, no bias"
    than: ["not fine-tuned, no bias"]
  - text: "A bias for each elevation beats one bias, or none"
    better: "fine-tuned, multi-bias"
    than: ["fine-tuned, single bias", "fine-tuned, no bias"]
  - text: "A learnt bias beats the constant one"
    better: "fine-tuned, multi-bias"
    than: ["fine-tuned, constant bias"]
  - text: "Not in the paper: the loss on the merged sphere helps"
    better: "fine-tuned, multi-bias, loss on the sphere"
    than: ["fine-tuned, multi-bias, all views in each step"]
groups:
  - name: Salient360! 2018
    data: salient2018
    rows:
      - label: "not fine-tuned, no bias"
        run: "@untuned"
        published: [0.8711, 0.7098, 0.5634, 0.7152]
      - label: "not fine-tuned, single bias"
        run: "experiment=yamanaka2023/single start_from=@densesal model.freeze_net=true bias=single"
        published: [0.8906, 0.7119, 0.5766, 0.7640]
      - label: "not fine-tuned, multi-bias"
        run: "@untuned_multi_bias"
        published: [0.8986, 0.7142, 0.5819, 0.7586]
      - label: "fine-tuned, constant bias"
        run: "experiment=yamanaka2023/single start_from=@no_bias bias=constant trainer.max_epochs=0"
        published: [1.0097, 0.7313, 0.6601, 0.7116]
      - label: "fine-tuned, no bias"
        run: "@no_bias"
        published: [1.1083, 0.7531, 0.7295, 0.3038]
      - label: "fine-tuned, single bias"
        run: "@single_bias"
        published: [1.1108, 0.7527, 0.7306, 0.3021]
      - label: "fine-tuned, multi-bias"
        run: "@sav"
        published: [1.1601, 0.7541, 0.7345, 0.3005]
      - label: "fine-tuned, multi-bias, all views in each step"
        run: "experiment=yamanaka2023/single start_from=@densesal data.views_per_batch=null"
        note: not in the paper; the control for the next row, which needs all views too
      - label: "fine-tuned, multi-bias, loss on the sphere"
        run: "experiment=yamanaka2023/single start_from=@densesal model.supervise=sphere"
        note: not in the paper
