// A host that uses a Protobuf of its own before and after Oarlock runs.
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/text_format.h>

#include <string>

extern "C" int run_checks();

namespace {

bool host_protobuf_works() {
  google::protobuf::FileDescriptorProto parsed;
  google::protobuf::FileDescriptorProto copy;
  return google::protobuf::TextFormat::ParseFromString("name: 'host'", &parsed) &&
         copy.ParseFromString(parsed.SerializeAsString()) && copy.name() == "host";
}

}  // namespace

int main() {
  if (!host_protobuf_works()) return 10;
  if (const int failed_check = run_checks()) return failed_check;
  return host_protobuf_works() ? 0 : 11;
}
