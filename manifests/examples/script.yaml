# A job with its own logic that needs no build. Its result is in the driver's log.
apiVersion: iskra.dev/v1
kind: IskraJob
metadata:
  name: script
spec:
  script: |
    from iskra import SparkContext

    sc = SparkContext()
    last_digits = sc.range(1_000_000).map(lambda n: (n * n % 10, 1))
    print(sorted(last_digits.reduceByKey(lambda a, b: a + b).collect()))
  executors:
    min: 2
