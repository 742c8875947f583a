#include "kube/caller.h"

#include "kube/collection.h"

namespace nodemark::kube {

Task<Reply<Caller>> who_am_i(Api& api) {
  const Call call{
      .method = "POST",
      .path = "/apis/authentication.k8s.io/v1/selfsubjectreviews",
      .body = R"({"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview"})"};
  const Reply<json::value> review = co_await call_json(api, call);
  if (!review) co_return pass_on(review);
  const JsonView root = *review;
  co_return Caller{root["status"]["userInfo"]["username"].string(),
                   root["metadata"]["creationTimestamp"].time().value_or(wall_now())};
}

}  // namespace nodemark::kube
