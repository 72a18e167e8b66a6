// What `iskra` does for Kubernetes before a cluster answers. tests/cluster has the rest.
#include <cstdlib>

#include "cli/kube/terminal.h"
#include "kube/json.h"
#include "launcher/executable.h"
#include "tests/cli/submitting.h"

namespace iskra::test {
namespace {

using detail::kube::Json;

constexpr const char* kJob = ISKRA_SCRIPTED_JOB;

class ForKubernetes : public Submitting {
 protected:
  // The only cluster that these tests may find is none.
  void SetUp() override {
    setenv("KUBECONFIG", (folder_ / "kubeconfig").c_str(), 1);
    unsetenv("KUBERNETES_SERVICE_HOST");
  }

  Outcome dry_run(const char* mode, Lines words) {
    words.insert(words.begin(), {"--deploy-mode", mode, "--dry-run"});
    return submit("k8s", words);
  }

  Json job_for(const Lines& words, const char* mode = "cluster") {
    const Outcome outcome = dry_run(mode, words);
    EXPECT_EQ(outcome.code, 0) << outcome.err;
    return Json::parse(outcome.out);
  }

  static std::string error_of(const Outcome& outcome) {
    EXPECT_EQ(outcome.code, 2);
    EXPECT_EQ(outcome.out, "");
    return outcome.err;
  }

  std::string refusal(const Lines& words, const char* mode = "cluster") {
    return error_of(dry_run(mode, words));
  }
};

TEST_F(ForKubernetes, OptionsBecomeTheJobsFields) {
  const Json job = job_for({"--job-name=j", "--image=i:1", "--num-executors=2", "--max-executors=5",
                            "--executor-cores=1.5", "--executor-memory=512m", "--driver-cores=2",
                            "--driver-memory=1G", "--volume=lake:/data", "--volume=/srv:/models:ro",
                            "--env=A=old", "--env=A=$(B) c", "--service-account=s", "-c", "app.x=1",
                            "local:///opt/job", "--image", "", "a b"});
  EXPECT_EQ(job, Json::parse(R"json({
    "apiVersion": "iskra.dev/v1", "kind": "IskraJob", "metadata": {"name": "j"},
    "spec": {
      "deployMode": "cluster", "image": "i:1", "serviceAccountName": "s",
      "program": "/opt/job", "args": ["--image", "", "a b"], "conf": {"app.x": "1"},
      "env": [{"name": "A", "value": "$$(B) c"}],
      "driver": {"resources": {"requests": {"cpu": "2", "memory": "1Gi"},
                               "limits": {"memory": "1Gi"}}},
      "executors": {"min": 2, "max": 5,
                    "resources": {"requests": {"cpu": "1500m", "memory": "512Mi"},
                                  "limits": {"memory": "512Mi"}}},
      "volumes": [
        {"name": "volume-1", "mountPath": "/data", "persistentVolumeClaim": {"claimName": "lake"}},
        {"name": "volume-2", "mountPath": "/models", "readOnly": true,
         "hostPath": {"path": "/srv"}}]}})json"));
}

TEST_F(ForKubernetes, SparksSettingsStandInForOptionsThatAreNotGiven) {
  write_file(in_,
             "spark.master k8s\nspark.submit.deployMode cluster\nspark.executor.instances 9\n"
             "spark.executor.cores 2\nspark.executor.memory 9g\nspark.driver.memory 512\n"
             "spark.kubernetes.container.image i:1\nspark.kubernetes.namespace team\n"
             "spark.kubernetes.authenticate.driver.serviceAccountName s\n");
  const Outcome outcome = command({"submit", "--dry-run", "--properties-file", in_,
                                   "--num-executors=3", "--executor-memory=2GiB", "p"});
  ASSERT_EQ(outcome.code, 0) << outcome.err;
  EXPECT_EQ(Json::parse(outcome.out)["spec"], Json::parse(R"({
    "deployMode": "cluster", "image": "i:1", "serviceAccountName": "s", "program": "p",
    "driver": {"resources": {"requests": {"memory": "512Mi"}, "limits": {"memory": "512Mi"}}},
    "executors": {"min": 3, "resources": {"requests": {"cpu": "2", "memory": "2Gi"},
                                          "limits": {"memory": "2Gi"}}}})"));
  EXPECT_THAT(refusal({"-c", "spark.executor.instances=many", "p"}),
              says({"spark.executor.instances", "many"}));
}

TEST_F(ForKubernetes, AnOverheadEnlargesThePodAndNotTheBudget) {
  for (const char* memory : {"--executor-memory=2g", "-cspark.executor.memory=2048"}) {
    Json spec = job_for({memory, "-c", "spark.executor.memoryOverhead=512", "p"})["spec"];
    EXPECT_EQ(spec["executors"]["resources"]["limits"]["memory"], "2560Mi");
    EXPECT_EQ(spec["conf"], Json::parse(R"({"iskra.executor.memory": "2g"})"));
  }
  Json spec = job_for({"--executor-memory=2g", "-c", "iskra.executor.memory=1g", "p"})["spec"];
  EXPECT_EQ(spec["executors"]["resources"]["limits"]["memory"], "2Gi");
  EXPECT_EQ(spec["conf"]["iskra.executor.memory"], "1g");
  spec = job_for({"--driver-memory=1g", "-cspark.driver.memoryOverhead=1g", "p"})["spec"];
  EXPECT_EQ(spec["driver"]["resources"]["limits"]["memory"], "2Gi");
}

TEST_F(ForKubernetes, DynamicAllocationGivesTheRangeOfExecutors) {
  const Json job =
      job_for({"-cspark.dynamicAllocation.enabled=true", "-cspark.dynamicAllocation.minExecutors=0",
               "-cspark.dynamicAllocation.maxExecutors=7", "p"});
  EXPECT_EQ(job["spec"]["executors"], Json::parse(R"({"min": 1, "max": 7})"));
}

TEST_F(ForKubernetes, ADriverOnThisMachineAcceptsASizeAndGetsNoPod) {
  EXPECT_FALSE(job_for({"--driver-memory=4g", kJob}, "client")["spec"].contains("driver"));
}

TEST_F(ForKubernetes, AMastersUrlMustBeInTheKubeconfig) {
  write_file(folder_ / "kubeconfig",
             "{contexts: [{name: c, context: {cluster: c}}],"
             " clusters: [{name: c, cluster: {server: 'https://127.0.0.1:1'}}]}");
  EXPECT_EQ(submit("k8s://127.0.0.1:1", {"--dry-run", kJob}).code, 0);
  for (const char* mode : {"--dry-run", "--deploy-mode=cluster"}) {
    EXPECT_THAT(error_of(submit("k8s://https://127.0.0.1:2", {mode, kJob})),
                says({"no context", "127.0.0.1:2"}));
  }
}

TEST_F(ForKubernetes, AFileIsSentAndANameIsTheImages) {
  const Json sent = job_for({kJob, "show"})["spec"];
  EXPECT_EQ(sent["program"], "scripted_job");
  EXPECT_THAT(sent["upload"]["sha256"].get<std::string>(), testing::MatchesRegex("[0-9a-f]{64}"));
  EXPECT_FALSE(job_for({"wordcount"})["spec"].contains("upload"));

  const Json client = job_for({kJob, "show"}, "client")["spec"];
  EXPECT_EQ(client["upload"], sent["upload"]);
  EXPECT_FALSE(client.contains("args"));
}

TEST_F(ForKubernetes, PodsGoToNodesOfTheProgramsArchitectureUnlessTheTemplateChooses) {
  const auto selector = [](Json job, const char* role) {
    return job["spec"][role]["template"]["spec"]["nodeSelector"];
  };
  const Json own = {{"kubernetes.io/arch", detail::own_machine()}};
  EXPECT_EQ(selector(job_for({kJob}), "driver"), own);
  EXPECT_EQ(selector(job_for({kJob}), "executors"), own);
  EXPECT_EQ(selector(job_for({std::string("local:") + kJob}, "client"), "executors"), own);
  EXPECT_EQ(selector(job_for({std::string("local:") + kJob}), "executors"), nullptr);

  write_file(in_,
             "kind: IskraJob\nspec:\n"
             "  driver: {template: {spec: {nodeSelector: {kubernetes.io/arch: other}}}}\n"
             "  executors: {template: {spec: {nodeSelector: {pool: spot}}}}\n");
  const Json job = job_for({"--job-template", in_, kJob});
  EXPECT_EQ(selector(job, "driver"), Json({{"kubernetes.io/arch", "other"}}));
  EXPECT_EQ(selector(job, "executors"),
            Json({{"kubernetes.io/arch", detail::own_machine()}, {"pool", "spot"}}));
}

TEST_F(ForKubernetes, AnyApplicationNameGivesAValidJobName) {
  const auto name_for = [&](const std::string& application) {
    return job_for({"--name", application, "wordcount"})["metadata"]["name"].get<std::string>();
  };
  EXPECT_THAT(name_for(" My job_№2!"), testing::MatchesRegex("my-job-2-[0-9a-f]{6}"));
  EXPECT_THAT(name_for("искра"), testing::MatchesRegex("job-[0-9a-f]{6}"));
  EXPECT_THAT(name_for(std::string(300, 'n')), testing::MatchesRegex("n{31}-[0-9a-f]{6}"));
}

TEST_F(ForKubernetes, OptionsAmendATemplateAsWindowsSavesIt) {
  write_file(in_,
             "\xEF\xBB\xBFkind: IskraJob\r\nmetadata: {name: t, labels: {team: a}}\r\nspec:\r\n"
             "  program: old\r\n  args: [old]\r\n  ttlSecondsAfterFinished: 60\r\n"
             "  conf: {app.x: 1, app.y: '2'}\r\n  executors: {min: 1, max: 9}\r\n");
  const Json job = job_for({"--job-template", in_, "--num-executors=3", "-c", "app.y=3", "new"});
  EXPECT_EQ(job["metadata"], Json::parse(R"({"name": "t", "labels": {"team": "a"}})"));
  EXPECT_EQ(job["spec"], Json::parse(R"({
    "deployMode": "cluster", "program": "new", "ttlSecondsAfterFinished": 60,
    "conf": {"app.x": "1", "app.y": "3"}, "executors": {"min": 3, "max": 9}})"));
}

TEST_F(ForKubernetes, ATemplateForPythonMayUseSparksNames) {
  write_file(in_, "kind: IskraJob\nspec: {conf: {spark.default.parallelism: 4}}");
  EXPECT_EQ(job_for({"--job-template", in_, "local:/job.py"})["spec"]["conf"],
            Json::parse(R"({"iskra.default.parallelism": "4"})"));
}

TEST_F(ForKubernetes, ABadOptionIsNamed) {
  EXPECT_THAT(refusal({"--executor-memory=1.5g", "p"}), says({"--executor-memory", "512m"}));
  EXPECT_THAT(refusal({"--executor-cores=0", "p"}), says({"--executor-cores"}));
  EXPECT_THAT(refusal({"--num-executors=two", "p"}), says({"--num-executors"}));
  EXPECT_THAT(refusal({"--volume=lake", "p"}), says({"CLAIM:/PATH", "\"lake\""}));
  EXPECT_THAT(refusal({"--env=A", "p"}), says({"--env"}));
  EXPECT_THAT(refusal({"p", "\xFF"}), says({"UTF-8"}));
  EXPECT_THAT(refusal({"--no-wait", kJob}, "client"), says({"needs --deploy-mode cluster"}));
  EXPECT_THAT(refusal({"p"}, "clutser"), says({"--deploy-mode", "clutser"}));
  EXPECT_THAT(error_of(submit(kThreads, {"-n", "a", kJob})), says({"--namespace needs --master"}));
  EXPECT_THAT(error_of(submit("k8s://https://127.0.0.1", {kJob})), says({"kubeconfig"}));
}

TEST_F(ForKubernetes, ABadProgramOrTemplateIsNamed) {
  EXPECT_THAT(refusal({"/opt/absent"}), says({"local:/opt/absent"}));
  EXPECT_THAT(refusal({"s3://bucket/job"}, "client"), says({"--deploy-mode cluster"}));
  EXPECT_THAT(refusal({"ftp://host/job"}), says({"ftp://", "s3://"}));
  EXPECT_THAT(refusal({"--job-template", write_file(in_, "kind: Job"), "p"}),
              says({in_, "kind: IskraJob"}));
  write_file(in_, "kind: IskraJob\nspec: {executors: 2}");
  EXPECT_THAT(refusal({"--job-template", in_, "--num-executors=2", "p"}), says({in_, "type"}));
}

TEST_F(ForKubernetes, EachCommandSaysThatItFoundNoCluster) {
  for (const Lines& words : std::vector<Lines>{{"list"},
                                               {"status", "j"},
                                               {"logs", "-f", "j"},
                                               {"kill", "j", "k"},
                                               {"submit", "--master=k8s", kJob}}) {
    EXPECT_THAT(error_of(command(words)), says({"found no cluster", folder_ / "kubeconfig"}));
  }
}

TEST_F(ForKubernetes, NamesAndAddressesAreCheckedBeforeAnyRequest) {
  write_file(folder_ / "kubeconfig",
             "{current-context: c, contexts: [{name: c, context: {cluster: c}}],"
             " clusters: [{name: c, cluster: {server: 'https://127.0.0.1:0'}}]}");
  EXPECT_THAT(error_of(command({"kill", ""})), says({"cannot be the name of a job"}));
  EXPECT_THAT(error_of(command({"status", "../pods"})), says({"cannot be the name of a job"}));
  EXPECT_THAT(error_of(command({"list", "-n", "a/b"})), says({"the name of a namespace"}));
  EXPECT_THAT(error_of(submit("k8s", {kJob})), says({"--driver-host", "--deploy-mode cluster"}));
  EXPECT_THAT(error_of(submit("k8s", {"--driver-host=127.0.0.1", kJob})), says({"cannot reach"}));
  for (const std::string twin :
       {"driver.host=127.0.0.1", "kubernetes.namespace=a/b", "kubernetes.context=absent"}) {
    EXPECT_THAT(error_of(submit("k8s", {"-cspark." + twin, kJob})),
                says({'"' + twin.substr(twin.find('=') + 1) + '"'}));
  }
}

TEST(TerminalTest, OthersTextCannotControlIt) {
  EXPECT_EQ(detail::printable("a\x1b[2J\r\xC2\x9Bя\n"), "a\\x1b[2J\\x0d\\u009bя\n");
}

}  // namespace
}  // namespace iskra::test
