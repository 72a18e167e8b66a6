apiVersion: v2
name: iskra
description: Runs IskraJobs, batch programs on Spark's RDD model without the JVM
type: application
# The version of all of Iskra. It stands here because Helm can read it from no other file, whereas
# CMake, setup.py and the images' scripts read this line. After a change, run manifests/generate.
version: &release 0.2.0
appVersion: *release
kubeVersion: ">=1.27.0-0"
