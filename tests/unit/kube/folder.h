#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

namespace nodemark::kube {

// A temporary folder, removed with the object.
class Folder {
 public:
  Folder() : path(std::filesystem::temp_directory_path() / "nodemark-XXXXXX") {
    if (mkdtemp(path.data()) == nullptr) std::abort();
  }
  ~Folder() { std::filesystem::remove_all(path); }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;

  // Returns the file's path.
  std::string write(const std::string& name, const std::string& content) const {
    const std::filesystem::path file = path + "/" + name;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file) << content;
    return file;
  }

  std::string path;
};

}  // namespace nodemark::kube
